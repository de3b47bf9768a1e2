/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The mark of a volume that locks before the machine sleeps: a file, which system/sleep reads. It
 * names one opening of the volume, so one that a close has left behind counts for no other.
 */
#ifndef BC_MAPPING_SLEEP_MARK_H
#define BC_MAPPING_SLEEP_MARK_H

#include "lib/mapping/mapping.h"

#define BC_SLEEP_FOLDER "/run/bcryptsetup-sleep"

/* How to unlock it again. It holds no secret. */
struct bc_sleep_mark {
	bool from_tab;
	/* Options of `bcryptsetup resume`, each with its NUL. An empty one ends them. */
	char options[5 * PATH_MAX];
};

int bc_sleep_mark_write(const struct bc_mapping *mapping, const struct bc_sleep_mark *mark);
/* False if it has none. @mark may be NULL. */
bool bc_sleep_mark_read(const struct bc_mapping *mapping, struct bc_sleep_mark *mark);

/* Of a marked volume: that a sleep has locked it, and not its user or a timeout. */
int bc_sleep_note_locked(const struct bc_mapping *mapping);
bool bc_sleep_has_locked(const struct bc_mapping *mapping);
void bc_sleep_note_resumed(const struct bc_mapping *mapping);

/*
 * sync(2), with which hibernation starts, sends a flush even to a device that has nothing to write,
 * and a suspended one would hold that for ever. So while the machine sleeps, a marked and suspended
 * volume claims to have no write cache. That must end before it takes writes again.
 */
int bc_sleep_skip_flushes(const struct bc_mapping *mapping);
int bc_sleep_restore_flushes(const struct bc_mapping *mapping);

#endif
