/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef BC_SYSTEM_SLEEP_H
#define BC_SYSTEM_SLEEP_H

#include "base/error.h"
#include "lib/mapping/sleep_mark.h"

/* It exists from `pre` to `post`, and is the environment of systemd-sleep meanwhile. */
#define SLEEPING BC_SLEEP_FOLDER "/sleeping"

/* main.c. @priority is syslog's. */
void report(int priority, const char *format, ...) BC_PRINTF(2, 3);

/* volumes.c */
struct volume {
	struct bc_mapping mapping;
	unsigned int covered_by; /* how many devices stand on it */
	bool asked, done; /* for unlock.c */
	pid_t asker;
};

struct volumes {
	struct volume *list; /* for free(), also after a failure */
	size_t count;
};

/* Those with a mark, each before any that it stands on. */
int volumes_find(struct volumes *volumes);
bool volume_stands_on_locked(const struct bc_mapping *mapping);

/* freezer.c */
void freezer_stop_programs(void);
/* With @keep_users, but for those that have files open on a volume which a sleep has locked. */
void freezer_thaw(bool keep_users);

/* lock.c. With @to_disk, the memory will be written out, and so a key that stays is a failure. */
int lock_before_sleep(bool to_disk);
/* Undo all of that but the locking and the freezing. */
int lock_restore_settings(void);

/* unlock.c. The "unlocker" is a process that lives until no volume is left locked by a sleep. */
int unlocker_start(void);
int unlocker_run(void);
int unlocker_stop(void);

#endif
