// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/process.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"

static bool find_in(const char *folders, const char *program, char *path, size_t size)
{
	while (folders && *folders) {
		int length = (int)strcspn(folders, ":");

		if (length && bc_text_format(path, size, "%.*s/%s", length, folders, program) &&
		    !access(path, X_OK))
			return true;
		folders += length + (folders[length] == ':');
	}
	return false;
}

bool bc_process_find(const char *program, char *path, size_t size)
{
	if (strchr(program, '/'))
		return !access(program, X_OK) && bc_text_copy(path, size, program);
	return find_in(getenv("PATH"), program, path, size) ||
	       find_in("/usr/sbin:/sbin:/usr/bin:/bin", program, path, size);
}

/* With an @output of -1, the child is cut off from our session and terminal as well. */
static int spawn(pid_t *pid, const char *path, const char *const argv[], int output)
{
	posix_spawn_file_actions_t files;
	posix_spawnattr_t attributes;
	int err;

	posix_spawnattr_init(&attributes);
	posix_spawn_file_actions_init(&files);
	err = posix_spawnattr_setflags(&attributes, output < 0 ? POSIX_SPAWN_SETSID : 0);
	if (!err)
		err = posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDWR,
						       0);
	for (int fd = STDOUT_FILENO; !err && fd <= STDERR_FILENO; fd++)
		err = posix_spawn_file_actions_adddup2(&files, MAX(output, STDIN_FILENO), fd);
	if (!err)
		err = posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
	if (!err)
		err = posix_spawn(pid, path, &files, &attributes, (char *const *)argv, environ);
	posix_spawn_file_actions_destroy(&files);
	posix_spawnattr_destroy(&attributes);
	return err ? bc_fail(-err, "cannot run %s: %s", path, strerror(err)) : 0;
}

static int fail_with_output(const char *program, int output)
{
	char text[BC_MESSAGE_MAX / 2], *out = text;
	off_t start = MAX(lseek(output, 0, SEEK_END) - (off_t)sizeof(text) + 1, 0);
	ssize_t length = pread(output, text, sizeof(text) - 1, start);

	for (ssize_t i = 0; i < length; i++) {
		if (!isspace((unsigned char)text[i]))
			*out++ = text[i];
		else if (out > text && out[-1] != ' ')
			*out++ = ' ';
	}
	out[out > text && out[-1] == ' ' ? -1 : 0] = '\0';
	return bc_fail(-EIO, "%s failed%s%s", program, *text ? ": " : "", text);
}

int bc_process_run(const char *const argv[])
{
	char path[PATH_MAX];
	int output, status, err;
	pid_t pid = 0;

	if (!bc_process_find(argv[0], path, sizeof(path)))
		return bc_fail(-ENOENT, "%s is not installed; install it and try again", argv[0]);
	/* Not a pipe, which a program that leaves a daemon behind would hold open. */
	output = memfd_create("output", MFD_CLOEXEC);
	if (output < 0)
		return bc_fail_errno("cannot run %s", path);
	err = spawn(&pid, path, argv, output);
	if (!err && TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		err = bc_fail_errno("cannot wait for %s", path);
	if (!err && status)
		err = fail_with_output(argv[0], output);
	close(output);
	return err;
}

int bc_process_detach(const char *path, const char *const argv[])
{
	pid_t pid;

	return spawn(&pid, path, argv, -1);
}

sigset_t bc_signals_hold(void)
{
	sigset_t ending, before;

	sigemptyset(&ending);
	sigaddset(&ending, SIGINT);
	sigaddset(&ending, SIGTERM);
	sigaddset(&ending, SIGHUP);
	sigaddset(&ending, SIGQUIT);
	pthread_sigmask(SIG_BLOCK, &ending, &before);
	return before;
}

void bc_signals_release(const sigset_t *before)
{
	pthread_sigmask(SIG_SETMASK, before, NULL);
}
