// SPDX-License-Identifier: GPL-2.0-or-later
/* Before the sleep: lock the volumes, in such a way that nothing waits for them afterwards. */
#include <fcntl.h>
#include <keyutils.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <syslog.h>
#include <unistd.h>

#include "base/process.h"
#include "lib/device/holder.h"
#include "lib/device/mounts.h"
#include "lib/device/stack.h"
#include "lib/mapping/mounted.h"
#include "lib/mapping/swap_and_root.h"
#include "lib/ops/open.h"
#include "sleep.h"

#define SYNC_ON_SUSPEND "/sys/power/sync_on_suspend"
#define SYNC_WAS_ON BC_SLEEP_FOLDER "/sync-was-on"
#define PATIENCE_SECONDS 30
#define POLLS_A_SECOND 20

/* Since version 256, systemd would thaw every user's programs on waking, and ours with them. */
#define LEAVE_FREEZING_TO_US "SYSTEMD_SLEEP_FREEZE_USER_SESSIONS=false\n"

static int write_file(const char *path, const char *text)
{
	FILE *file = fopen(path, "we");

	if (!file || ((fputs(text, file) == EOF) | fclose(file)))
		return bc_fail_errno("cannot write to %s", path);
	return 0;
}

static bool sync_unless_locked(const struct bc_mounted *mount, void *unused)
{
	dev_t devno = bc_mounts_device_of(mount->directory, mount->devno);

	(void)unused;
	if (major(devno) && bc_holder_is_at(devno, mount->directory) &&
	    !bc_stack_below(devno, bc_mapping_is_asleep) &&
	    bc_mount_sync_directory(mount->directory))
		bc_debug("%s", bc_error_message());
	return false;
}

static int is_locked(const struct bc_mapping *mapping, void *unused)
{
	(void)unused;
	return mapping->state == BC_MAPPING_LOCKED || mapping->suspended;
}

/* In the place of the kernel's sync. Past a locked volume, only the mounts that we see can be had. */
static void sync_what_can_be(void)
{
	if (bc_mapping_each(is_locked, NULL))
		bc_mounts_find(sync_unless_locked, NULL);
	else
		sync();
}

/* The kernel's would wait for whatever was written to a volume since an earlier sleep locked it. */
static int set_kernel_sync(bool on)
{
	int fd = open(SYNC_ON_SUSPEND, O_RDWR | O_CLOEXEC), err = 0;
	char now = '0';

	if (fd < 0)
		return errno == ENOENT ? 0 : bc_fail_errno("cannot open " SYNC_ON_SUSPEND);
	if (!on && read(fd, &now, 1) == 1 && now == '1')
		err = write_file(SYNC_WAS_ON, "");
	if (!err && pwrite(fd, on ? "1" : "0", 1, 0) < 0)
		err = bc_fail_errno("cannot write to " SYNC_ON_SUSPEND);
	close(fd);
	return err;
}

/* A flush may need a program that is stopped, such as the server of a network block device. */
static void *thaw_if_stuck(void *unused)
{
	sleep(PATIENCE_SECONDS);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	report(LOG_WARNING, "locking takes long, so the other programs run again meanwhile");
	freezer_thaw(false);
	return unused;
}

static int check_lockable(const struct bc_mapping *mapping)
{
	char program[PATH_MAX];

	if (bc_process_find("bcryptsetup", program, sizeof(program)) &&
	    bc_mount_holds(mapping, program))
		return bc_fail(-EBUSY, "%s holds %s, which must unlock it", mapping->name, program);
	if (!mapping->suspended && volume_stands_on_locked(mapping))
		return bc_fail(-EBUSY,
			       "%s cannot flush, as it stands on a locked volume; resume that",
			       mapping->name);
	return 0;
}

static int lock(struct bc_mapping *mapping)
{
	int err = bc_mapping_refresh(mapping);

	if (err)
		return err == -ENODEV ? 0 : err;
	if (mapping->state != BC_MAPPING_LOCKED) {
		err = bc_hazard_check_sleep(mapping) ?: check_lockable(mapping);
		if (!err)
			err = bc_sleep_note_locked(mapping) ?: bc_suspend(mapping, false);
		if (err) {
			bc_sleep_note_resumed(mapping);
			return err;
		}
		report(LOG_INFO, "%s is locked", mapping->name);
	}
	if (bc_mapping_refresh(mapping) ?: bc_sleep_skip_flushes(mapping))
		report(LOG_WARNING, "%s", bc_error_message());
	return 0;
}

/* False if a key stays. */
static bool lock_all(const struct volumes *volumes)
{
	pthread_t guard;
	bool all = true, guarded = !pthread_create(&guard, NULL, thaw_if_stuck, NULL);

	if (!guarded)
		freezer_thaw(false);
	sync_what_can_be();
	for (size_t i = 0; i < volumes->count; i++) {
		struct bc_mapping *mapping = &volumes->list[i].mapping;

		if (!lock(mapping))
			continue;
		report(LOG_EMERG, "the key of %s STAYS IN MEMORY: %s", mapping->name,
		       bc_error_message());
		all = false;
	}
	if (guarded) {
		pthread_cancel(guard);
		pthread_join(guard, NULL);
	}
	return all;
}

/* systemd keeps those that its agents were given for some minutes. */
static void forget_passphrases(void)
{
	long key = keyctl_search(KEY_SPEC_USER_KEYRING, "user", "cryptsetup", 0);

	if (key >= 0 && keyctl_unlink((key_serial_t)key, KEY_SPEC_USER_KEYRING))
		report(LOG_ERR, "cannot remove systemd's cached passphrases from memory");
}

/* Hibernation always syncs. If that hung, so would the programs that could end it. */
static int try_sync(void)
{
	pid_t pid = fork();

	if (pid < 0)
		return bc_fail_errno("cannot start a process");
	if (!pid) {
		closefrom(0);
		sync();
		_exit(0);
	}
	for (int i = 0; i < PATIENCE_SECONDS * POLLS_A_SECOND; i++) {
		if (waitpid(pid, NULL, WNOHANG))
			return 0;
		usleep(1000000 / POLLS_A_SECOND);
	}
	return bc_fail(
		-EBUSY,
		"it would wait to write to a locked volume; resume that first, before a suspend too");
}

static int prepare(struct volumes *volumes, bool to_disk)
{
	int err = write_file(SLEEPING, LEAVE_FREEZING_TO_US);
	bool all;

	if (err)
		return err;
	if (unlocker_stop())
		report(LOG_ERR, "%s", bc_error_message());
	/* Once now as well, to shorten the time that programs are stopped. */
	sync_what_can_be();
	freezer_stop_programs();
	/* That took a while, in which another may have been opened. */
	free(volumes->list);
	*volumes = (struct volumes){ 0 };
	err = volumes_find(volumes);
	if (err)
		return err;
	all = lock_all(volumes);
	forget_passphrases();
	if (!to_disk)
		return set_kernel_sync(false);
	if (!all)
		return bc_fail(-EBUSY, "it would write a key to the disk; close that volume first");
	return set_kernel_sync(false) ?: try_sync();
}

int lock_before_sleep(bool to_disk)
{
	struct volumes volumes = { 0 };
	int err = access(BC_SLEEP_FOLDER, F_OK) ? 0 : volumes_find(&volumes);

	if (!err && volumes.count)
		err = prepare(&volumes, to_disk);
	free(volumes.list);
	return err;
}

static int restore_flushes(const struct bc_mapping *mapping, void *unused)
{
	(void)unused;
	if (bc_sleep_restore_flushes(mapping))
		report(LOG_ERR, "%s", bc_error_message());
	return 0;
}

int lock_restore_settings(void)
{
	if (!unlink(SYNC_WAS_ON) && set_kernel_sync(true))
		report(LOG_ERR, "%s", bc_error_message());
	return bc_mapping_each(restore_flushes, NULL);
}
