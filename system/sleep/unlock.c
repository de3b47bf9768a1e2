// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * After the sleep: run bcryptsetup for each volume, all at once, so that one whose passphrase is
 * awaited does not hold up one that a token opens.
 */
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <syslog.h>
#include <unistd.h>

#include "base/process.h"
#include "lib/boot/tab.h"
#include "lib/mapping/mounted.h"
#include "sleep.h"

/* The unlocker holds a file lock on this. */
#define RUNNING BC_SLEEP_FOLDER "/unlocker"
#define POLL_NS 250000000
#define STOP_POLLS 1000
#define FINISH_POLLS 200
#define SHORT_POLL_US 10000
#define ARGUMENTS_MAX 32

struct command {
	const char *argv[ARGUMENTS_MAX + 1];
	size_t count;
	const char *files[MAX(BC_TAB_FILES_MAX, ARGUMENTS_MAX)]; /* that it will read */
	size_t file_count;
	const struct bc_mapping *mapping;
};

static void add(struct command *command, const char *argument)
{
	if (command->count < ARGUMENTS_MAX)
		command->argv[command->count++] = argument;
}

static void compose(struct command *command, const struct bc_sleep_mark *mark,
		    const struct bc_tab_entry *line)
{
	char agent[PATH_MAX];

	add(command, "bcryptsetup");
	add(command, line ? "attach" : "resume");
	if (bc_process_find("systemd-ask-password", agent, sizeof(agent)))
		add(command, "--ask=systemd");
	if (line)
		command->file_count = bc_tab_files(line, command->files);
	for (const char *option = mark->options; !line && *option; option += strlen(option) + 1) {
		const char *value = strchr(option, '=');

		add(command, option);
		if (value && command->file_count < ARRAY_SIZE(command->files))
			command->files[command->file_count++] = value + 1;
	}
	add(command, "--");
	add(command, command->mapping->name);
}

/* To read it would prevent the next sleep. */
static int withholds_file(const struct bc_mapping *other, void *context)
{
	const struct command *command = context;

	if (other->state != BC_MAPPING_LOCKED || other->devno == command->mapping->devno)
		return 0;
	for (size_t i = 0; i < command->file_count; i++)
		if (command->files[i][0] == '/' && bc_mount_holds(other, command->files[i]))
			return 1;
	return 0;
}

/* In a session of its own, so that its question can be withdrawn, and has no terminal. */
static int spawn(pid_t *pid, const char *const argv[])
{
	posix_spawnattr_t attributes;
	char path[PATH_MAX];
	sigset_t none;
	int err;

	if (!bc_process_find(argv[0], path, sizeof(path)))
		return bc_fail(-ENOENT, "%s is not installed", argv[0]);
	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
	err = posix_spawn(pid, path, NULL, &attributes, (char *const *)argv, environ);
	posix_spawnattr_destroy(&attributes);
	return err ? bc_fail(-err, "cannot run %s: %s", path, strerror(err)) : 0;
}

static void report_locked(const struct volume *volume)
{
	report(LOG_ERR, "%s stays locked; run `bcryptsetup resume %s`", volume->mapping.name,
	       volume->mapping.name);
}

static void ask_when_ready(struct volume *volume, const struct bc_tab *tab)
{
	struct command command = { .mapping = &volume->mapping };
	struct bc_sleep_mark mark;

	if (volume_stands_on_locked(&volume->mapping) ||
	    !bc_sleep_mark_read(&volume->mapping, &mark))
		return;
	compose(&command, &mark, mark.from_tab ? bc_tab_find(tab, volume->mapping.name) : NULL);
	if (bc_mapping_each(withholds_file, &command) > 0)
		return;
	volume->asked = true;
	if (!spawn(&volume->asker, command.argv))
		return;
	report(LOG_ERR, "%s", bc_error_message());
	report_locked(volume);
}

static bool asker_has_ended(struct volume *volume)
{
	if (volume->asker && waitpid(volume->asker, NULL, WNOHANG))
		volume->asker = 0;
	return !volume->asker;
}

static void withdraw_question(struct volume *volume)
{
	if (!volume->asker)
		return;
	kill(-volume->asker, SIGTERM);
	waitpid(volume->asker, NULL, 0);
	volume->asker = 0;
}

static void tend(struct volume *volume, const struct bc_tab *tab)
{
	bool failed = volume->asker && asker_has_ended(volume);

	if (bc_mapping_refresh(&volume->mapping) || !bc_sleep_has_locked(&volume->mapping)) {
		volume->done = true;
		freezer_thaw(true);
		/* It may be the one who did it, and not quite finished. */
		for (int i = 0; i < FINISH_POLLS && !asker_has_ended(volume); i++)
			usleep(SHORT_POLL_US);
		withdraw_question(volume);
	} else if (failed) {
		report_locked(volume);
	} else if (!volume->asked) {
		ask_when_ready(volume, tab);
	}
}

/* Until each is unlocked or closed, by whomever, or until we are told to stop. */
static void tend_all(const struct volumes *volumes, const sigset_t *stop)
{
	struct bc_tab tab;
	bool left;

	if (bc_tab_load(&tab, NULL))
		report(LOG_WARNING, "%s", bc_error_message());
	do {
		left = false;
		for (size_t i = volumes->count; i--;) {
			if (!volumes->list[i].done)
				tend(&volumes->list[i], &tab);
			left |= !volumes->list[i].done;
		}
	} while (left && sigtimedwait(stop, NULL, &(struct timespec){ .tv_nsec = POLL_NS }) < 0);
	for (size_t i = 0; i < volumes->count; i++)
		withdraw_question(&volumes->list[i]);
	bc_tab_free(&tab);
}

int unlocker_run(void)
{
	int err = 0, fd = open(RUNNING, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	struct volumes volumes = { 0 };
	sigset_t stop;

	sigemptyset(&stop);
	sigaddset(&stop, SIGTERM);
	sigprocmask(SIG_BLOCK, &stop, NULL);
	if (fd < 0 || !freopen("/dev/null", "r", stdin))
		err = bc_fail_errno("cannot open " RUNNING);
	else if (fcntl(fd, F_SETLK, &(struct flock){ .l_type = F_WRLCK }))
		return 0; /* another one has the job */
	/* The next sleep may have begun before we could be found. */
	if (!err && access(SLEEPING, F_OK))
		err = volumes_find(&volumes);
	if (!err)
		tend_all(&volumes, &stop);
	free(volumes.list);
	if (access(SLEEPING, F_OK))
		freezer_thaw(false);
	return err;
}

int unlocker_start(void)
{
	pid_t pid;

	/* systemd ends whatever its sleep service leaves behind. */
	if (!access("/run/systemd/system", F_OK))
		return bc_process_run((const char *const[]){ "systemctl", "start", "--no-block",
							     "bcryptsetup-wake.service", NULL });
	return spawn(&pid, (const char *const[]){ "/proc/self/exe", "unlock", NULL });
}

/* It could be holding a secret, or hand the key back just after we have wiped it. */
int unlocker_stop(void)
{
	int fd = open(RUNNING, O_RDWR | O_CLOEXEC);
	bool running = fd >= 0;

	for (int i = 0; running && i < STOP_POLLS; i++) {
		struct flock lock = { .l_type = F_WRLCK };

		running = !fcntl(fd, F_GETLK, &lock) && lock.l_type != F_UNLCK;
		if (running && lock.l_pid > 0)
			kill(lock.l_pid, SIGTERM);
		if (running)
			usleep(SHORT_POLL_US);
	}
	if (fd >= 0)
		close(fd);
	return running ? bc_fail(-EBUSY, "the unlocking after the last sleep does not stop") : 0;
}
