// SPDX-License-Identifier: GPL-2.0-or-later
/* The program that pam_bcryptsetup starts for each session and each password change. */
#include <fcntl.h>
#include <grp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#include "cli/message_terms.h"
#include "helper.h"

_Static_assert(LOGIN_PASSWORD_SIZE == BCS_PASSPHRASE_MAX + 1, "any passphrase must fit");

void login_say(const char *format, ...)
{
	char line[LOGIN_LINE_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	/* It may quote a user's volume, to root's terminal. */
	for (char *c = line; *c; c++)
		if (*c < ' ' || *c > '~')
			*c = '?';
	syslog(LOG_WARNING, "%s", line);
	send(STDIN_FILENO, line, strlen(line), MSG_NOSIGNAL | MSG_DONTWAIT);
}

void login_answer(struct login_request *request)
{
	explicit_bzero(request->password, sizeof(request->password));
	explicit_bzero(request->new_password, sizeof(request->new_password));
	send(STDIN_FILENO, LOGIN_DONE, sizeof(LOGIN_DONE), MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void log_warning(enum bcs_log_level level, const char *message, void *unused)
{
	(void)unused;
	if (level == BCS_LOG_WARNING)
		login_say("%s", message);
}

/*
 * Under su or passwd the real ID is the user's, so they could signal us, and mount(8) would refuse.
 * Their limits could cut a header's write short; a container may not let us lift those.
 */
static bool become_root(void)
{
	static const int limits[] = { RLIMIT_AS,    RLIMIT_CPU,	    RLIMIT_DATA,
				      RLIMIT_FSIZE, RLIMIT_MEMLOCK, RLIMIT_NPROC };

	if (setgroups(0, NULL) || setresgid(0, 0, 0) || setresuid(0, 0, 0))
		return false;
	for (size_t i = 0; i < sizeof(limits) / sizeof(*limits); i++)
		setrlimit(limits[i], &(struct rlimit){ RLIM_INFINITY, RLIM_INFINITY });
	umask(022);
	return !prctl(PR_SET_DUMPABLE, 0) && !chdir("/");
}

/*
 * systemd kills a login's control group when it ends, which is just when we are needed. And while
 * we stayed in a session's group, the user's services would run on and keep the volume busy.
 */
static void leave_control_group(void)
{
	int fd = open("/sys/fs/cgroup/cgroup.procs", O_WRONLY | O_CLOEXEC);

	if (fd < 0)
		return;
	dprintf(fd, "0");
	close(fd);
}

/* On a file system without owners, the library gives the files to the user whom these name. */
static void name_owner(const struct login_request *request)
{
	char number[16];

	snprintf(number, sizeof(number), "%u", request->uid);
	setenv("SUDO_UID", number, 1);
	snprintf(number, sizeof(number), "%u", request->gid);
	setenv("SUDO_GID", number, 1);
}

int main(void)
{
	const struct bcs_context_params params = { .struct_size = sizeof(params),
						   .log = log_warning,
						   .term = cli_term };
	static struct login_request request;
	struct bcs_context *context;

	if (recv(STDIN_FILENO, NULL, 0, MSG_PEEK | MSG_TRUNC | MSG_DONTWAIT) != sizeof(request) ||
	    !become_root()) {
		fputs("pam_bcryptsetup starts this program itself\n", stderr);
		return EXIT_FAILURE;
	}
	if (fork())
		return EXIT_SUCCESS;
	leave_control_group();
	openlog("pam_bcryptsetup", LOG_PID, LOG_AUTHPRIV);
	mlock(&request, sizeof(request));
	if (bcs_context_new(&params, &context) ||
	    recv(STDIN_FILENO, &request, sizeof(request), 0) != sizeof(request))
		return EXIT_FAILURE;
	name_owner(&request);
	if (request.job == LOGIN_SESSION)
		login_hold_session(context, &request);
	else
		login_change_password(context, &request);
	bcs_context_free(context);
	return EXIT_SUCCESS;
}
