// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <libgen.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/host.h"
#include "base/secure_memory.h"
#include "base/text.h"

#define SYSTEM_FOLDERS "/usr/sbin:/sbin:/usr/bin:/bin"
#define TAIL_LINES 3
#define TAIL_WIDTH 200

/* In the place of a descriptor. */
#define KEEP (-1)
#define DEV_NULL (-2)

struct child {
	const char *const *argv;
	int fds[3 + BC_PROCESS_FDS_MAX], fd_count; /* what it gets as number 0, 1 and so on */
	bool close_others, detached;

	char path[PATH_MAX];
	pid_t pid;
	posix_spawn_file_actions_t files;
	posix_spawnattr_t attributes;
	char **environment;
};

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
	return find_in(bc_host()->params.program_path, program, path, size) ||
	       find_in(SYSTEM_FOLDERS, program, path, size);
}

const char *bc_process_locate_own(const char *name, char path[PATH_MAX])
{
#ifndef BC_PORTABLE
	static const char within = 0;
	char library[PATH_MAX];
	Dl_info info;

	if (dladdr(&within, &info) && realpath(info.dli_fname, library) &&
	    bc_text_format(path, PATH_MAX, "%s/bcryptsetup/%s", dirname(library), name))
		return path;
#endif
	bc_text_format(path, PATH_MAX, "/usr/lib/bcryptsetup/%s", name);
	return path;
}

int bc_process_fork(int (*job)(void *context), void *context)
{
	/* Not the exit status, which is lost if the host ignores SIGCHLD or reaps the copy. */
	int *shared =
		mmap(NULL, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	sigset_t before;
	int result;
	pid_t pid;

	if (shared == MAP_FAILED)
		return -ENOMEM;
	*shared = -EINTR;
	before = bc_signals_hold_all();
	pid = bc_secret_fork();
	if (!pid) {
		bc_host_switch(NULL);
		*shared = job(context);
		_exit(0);
	}
	if (pid < 0)
		*shared = -errno;
	bc_signals_release(&before);
	if (pid > 0)
		TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	result = *shared;
	munmap(shared, sizeof(int));
	return result;
}

/* Ours, but with a new PATH as its first entry. Free that entry and the array. */
static char **make_environment(void)
{
	const char *folders = bc_host()->params.program_path ?: "";
	size_t count = 0, used = 1;
	char **list;

	while (environ && environ[count])
		count++;
	list = calloc(count + 2, sizeof(*list));
	if (!list || asprintf(list, "PATH=%s%s" SYSTEM_FOLDERS, folders, *folders ? ":" : "") < 0) {
		free(list);
		return NULL;
	}
	for (size_t i = 0; i < count; i++)
		if (!bc_text_after(environ[i], "PATH="))
			list[used++] = environ[i];
	return list;
}

/* Each descriptor goes by way of a spare number, since one may be where another belongs. */
static int plan_files(struct child *child)
{
	posix_spawn_file_actions_t *files = &child->files;
	int spare = child->fd_count, copies[ARRAY_SIZE(child->fds)] = { 0 }, err = 0;

	for (int i = 0; i < child->fd_count; i++) {
		/* Not a number that the child should inherit. */
		while (fcntl(spare, F_GETFD) >= 0)
			spare++;
		copies[i] = spare++;
		if (!err && child->fds[i] >= 0)
			err = posix_spawn_file_actions_adddup2(files, child->fds[i], copies[i]);
	}
	for (int i = 0; !err && i < child->fd_count; i++) {
		if (child->fds[i] == DEV_NULL) {
			err = posix_spawn_file_actions_addopen(files, i, "/dev/null", O_RDWR, 0);
		} else if (child->fds[i] != KEEP) {
			err = posix_spawn_file_actions_adddup2(files, copies[i], i);
			err = err ?: posix_spawn_file_actions_addclose(files, copies[i]);
		}
	}
	if (!err && child->close_others)
		err = posix_spawn_file_actions_addclosefrom_np(files, child->fd_count);
	return -err;
}

static int launch(void *context)
{
	struct child *child = context;

	return -posix_spawn(&child->pid, child->path, &child->files, &child->attributes,
			    (char *const *)child->argv, child->environment);
}

static int spawn(struct child *child, const char *program)
{
	sigset_t signals;
	int err;

	if (strchr(program, '/'))
		bc_text_copy(child->path, sizeof(child->path), program);
	else if (!bc_process_find(program, child->path, sizeof(child->path)))
		return bc_fail(-ENOENT, "%s is not installed; install it and try again", program);
	bc_debug("running %s", child->path);
	child->environment = make_environment();
	if (!child->environment)
		return bc_fail_memory();
	posix_spawn_file_actions_init(&child->files);
	posix_spawnattr_init(&child->attributes);
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&child->attributes, &signals);
	sigfillset(&signals);
	posix_spawnattr_setsigdefault(&child->attributes, &signals);
	posix_spawnattr_setflags(&child->attributes,
				 POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
					 (child->detached ? POSIX_SPAWN_SETSID : 0));
	err = plan_files(child);
	if (!err)
		err = child->detached ? bc_process_fork(launch, child) : launch(child);
	if (err)
		bc_error_set("cannot run %s: %s", child->path, strerror(-err));
	posix_spawn_file_actions_destroy(&child->files);
	posix_spawnattr_destroy(&child->attributes);
	free(child->environment[0]);
	free(child->environment);
	return err;
}

int bc_process_start(pid_t *pid, const char *const argv[], int input, int output)
{
	struct child child = { .argv = argv, .fds = { input, output, KEEP }, .fd_count = 3 };
	int err = spawn(&child, argv[0]);

	*pid = err ? 0 : child.pid;
	return err;
}

int bc_process_start_apart(pid_t *pid, const char *const argv[], int input, int output)
{
	struct child child = {
		.argv = argv, .fds = { input, output, output }, .fd_count = 3, .close_others = true
	};
	int err = spawn(&child, argv[0]);

	*pid = err ? 0 : child.pid;
	return err;
}

int bc_process_start_helper_with(const char *const argv[], const int *fds, int count)
{
	struct child child = {
		.argv = argv,
		.fds = { DEV_NULL, DEV_NULL, DEV_NULL },
		.fd_count = 3,
		.close_others = true,
		.detached = true,
	};

	for (int i = 0; i < count; i++)
		child.fds[child.fd_count++] = fds[i];
	return spawn(&child, bc_host()->params.helper);
}

int bc_process_start_helper(const char *const argv[])
{
	return bc_process_start_helper_with(argv, NULL, 0);
}

int bc_process_wait(pid_t pid, const char *program, int *status)
{
	if (TEMP_FAILURE_RETRY(waitpid(pid, status, 0)) == pid)
		return 0;
	return bc_fail(-ECHILD,
		       "cannot tell whether %s succeeded; the calling program must neither ignore "
		       "SIGCHLD nor reap children that it did not start",
		       program);
}

/* Keeps the last lines in @tail. */
static void read_lines(FILE *output, char tail[TAIL_LINES][TAIL_WIDTH],
		       void (*visit)(char *line, void *context), void *context)
{
	char *line = NULL;
	size_t size = 0;

	while (getline(&line, &size, output) >= 0) {
		line[strcspn(line, "\n")] = '\0';
		if (!*line)
			continue;
		memmove(tail[0], tail[1], (TAIL_LINES - 1) * sizeof(tail[0]));
		snprintf(tail[TAIL_LINES - 1], TAIL_WIDTH, "%s", line + strspn(line, " \t"));
		if (visit)
			visit(line, context);
	}
	free(line);
}

int bc_process_read(const char *const argv[], int lock, void (*visit)(char *line, void *context),
		    void *context)
{
	/* Not a pipe, which a program that leaves a daemon behind would hold open. */
	int fd = memfd_create("output", MFD_CLOEXEC), status = 0, err;
	struct child child = {
		.argv = argv,
		.fds = { DEV_NULL, fd, fd, lock },
		.fd_count = lock < 0 ? 3 : 4,
		.close_others = true,
	};
	char tail[TAIL_LINES][TAIL_WIDTH] = { 0 };
	FILE *output = fd < 0 ? NULL : fdopen(fd, "r");

	if (!output) {
		err = bc_fail_errno("cannot run %s", argv[0]);
		if (fd >= 0)
			close(fd);
		return err;
	}
	err = spawn(&child, argv[0]) ?: bc_process_wait(child.pid, argv[0], &status);
	if (!err && !fseek(output, 0, SEEK_SET))
		read_lines(output, tail, visit, context);
	fclose(output);
	if (err || !status)
		return err;
	return bc_fail(-EIO, "%s failed%s%s%s%s%s%s", argv[0], *tail[2] ? ": " : "", tail[0],
		       *tail[0] ? " " : "", tail[1], *tail[1] ? " " : "", tail[2]);
}

int bc_process_run(const char *const argv[])
{
	return bc_process_read(argv, -1, NULL, NULL);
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

sigset_t bc_signals_hold_all(void)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	return before;
}

void bc_signals_release(const sigset_t *before)
{
	pthread_sigmask(SIG_SETMASK, before, NULL);
}
