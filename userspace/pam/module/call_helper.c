// SPDX-License-Identifier: GPL-2.0-or-later
#include "call_helper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <security/pam_ext.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <syslog.h>
#include <time.h>
#include <unistd.h>

enum answer {
	ANSWER_DONE,
	ANSWER_END,
	ANSWER_LATE
};

static void show(pam_handle_t *pam, int flags, const char *line)
{
	if (!(flags & PAM_SILENT))
		pam_error(pam, "pam_bcryptsetup: %s", line);
}

void login_complain(pam_handle_t *pam, int flags, const char *format, ...)
{
	char line[LOGIN_LINE_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	pam_syslog(pam, LOG_ERR, "%s", line);
	show(pam, flags, line);
}

static long long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

/* Show the helper's lines, which it has logged itself. */
static enum answer await_answer(pam_handle_t *pam, int flags, int helper, unsigned int timeout)
{
	long long deadline = now_ms() + timeout * 1000LL, left;
	char line[LOGIN_LINE_MAX + 1];

	while ((left = deadline - now_ms()) > 0) {
		ssize_t size;

		if (poll(&(struct pollfd){ .fd = helper, .events = POLLIN }, 1, (int)left) <= 0)
			continue;
		size = recv(helper, line, LOGIN_LINE_MAX, MSG_DONTWAIT);
		if (size <= 0)
			return ANSWER_END;
		if (!line[0])
			return ANSWER_DONE;
		line[size] = '\0';
		show(pam, flags, line);
	}
	login_complain(pam, flags, "the volume is not ready after %u s; going on without waiting",
		       timeout);
	return ANSWER_LATE;
}

/* It gets nothing of the host's: no environment, files, signal settings or terminal. */
static int spawn(int input)
{
	posix_spawn_file_actions_t files;
	posix_spawnattr_t attributes;
	sigset_t signals;
	pid_t pid;
	int err;

	posix_spawnattr_init(&attributes);
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&attributes, &signals);
	sigfillset(&signals);
	posix_spawnattr_setsigdefault(&attributes, &signals);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
						      POSIX_SPAWN_SETSID);
	posix_spawn_file_actions_init(&files);
	err = posix_spawn_file_actions_adddup2(&files, input, 0);
	err = err ?: posix_spawn_file_actions_addopen(&files, 1, "/dev/null", O_RDWR, 0);
	err = err ?: posix_spawn_file_actions_adddup2(&files, 1, 2);
	err = err ?: posix_spawn_file_actions_addclosefrom_np(&files, 3);
	if (!err)
		err = posix_spawn(&pid, HELPER_PATH, &files, &attributes,
				  (char *const[]){ HELPER_PATH, NULL }, (char *const[]){ NULL });
	/* It forks at once, so that the host has no child that it does not know. */
	if (!err)
		TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	posix_spawn_file_actions_destroy(&files);
	posix_spawnattr_destroy(&attributes);
	return err;
}

int login_helper_start(pam_handle_t *pam, int flags, const struct login_request *request)
{
	int ends[2], err;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends)) {
		login_complain(pam, flags, "cannot make a socket: %s", strerror(errno));
		return -1;
	}
	err = send(ends[0], request, sizeof(*request), MSG_DONTWAIT) < 0 ? errno : spawn(ends[1]);
	close(ends[1]);
	if (err)
		login_complain(pam, flags, "cannot run " HELPER_PATH ": %s", strerror(err));
	else if (await_answer(pam, flags, ends[0], request->settings.timeout) == ANSWER_END)
		login_complain(pam, flags, HELPER_PATH " ended early; check the state of %s",
			       request->settings.volume);
	else
		return ends[0];
	close(ends[0]);
	return -1;
}

bool login_helper_finish(pam_handle_t *pam, int flags, int helper, unsigned int timeout)
{
	if (send(helper, LOGIN_DONE, sizeof(LOGIN_DONE), MSG_NOSIGNAL | MSG_DONTWAIT) < 0)
		return false;
	/* The answer to the request comes only now, if it was late. */
	if (await_answer(pam, flags, helper, timeout) == ANSWER_DONE)
		await_answer(pam, flags, helper, timeout);
	return true;
}
