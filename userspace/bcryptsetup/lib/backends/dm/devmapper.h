/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Device-mapper calls, for the devices that we make. Each waits for udev, but only so long. */
#ifndef BC_BACKENDS_DM_DEVMAPPER_H
#define BC_BACKENDS_DM_DEVMAPPER_H

#include <sys/types.h>

#include "lib/cipher/segments.h"

#define BC_DM_LINE_MAX 8192 /* loop-AES has 65 keys, in hex */

struct bc_dm_table {
	const char *target;
	uint64_t sectors;
	const char *line;
	bool read_only;
	const struct bc_dm_table *next; /* the target that follows it, or NULL */
};

struct bc_dm_part {
	uint64_t start, sectors;
	char target[32];
	char line[512]; /* empty if it is longer */
};

/* This may hold a key, if the table was given one in hex: take it from bc_secret_alloc(). */
struct bc_dm_device {
	dev_t devno;
	char uuid[129];
	bool read_only, suspended;
	int open_count;
	uint32_t event;
	uint64_t sectors;
	bool several; /* targets; the first that is crypt or bcrypt then stands for them */
	char target[32]; /* may be empty */
	char line[BC_DM_LINE_MAX];
	unsigned int part_count; /* the first few targets */
	struct bc_dm_part parts[BC_SEGMENTS_MAX];
};

/* Whether device-mapper is loaded and ours to use, so that there can be anything to find. */
bool bc_dm_running(void);
/* Loads what is needed. -EOPNOTSUPP without device-mapper or root, -ENOENT without the target. */
int bc_dm_require_target(const char *target);
bool bc_dm_target_is_since(const char *target, uint32_t major, uint32_t minor);

/* A @hidden device is a layer of another, and udev does not probe it. */
int bc_dm_create(const char *name, const char *uuid, const struct bc_dm_table *table, bool hidden);
/* With the whole table of @original, and read-only if that is. Its keyring key must be within reach. */
int bc_dm_create_copy(const char *name, const char *uuid, const char *original);
/*
 * Replace the table. Unless @flush, the file system is not frozen, and I/O that is held for want of
 * a key moves to the new table.
 */
int bc_dm_reload(const char *name, const struct bc_dm_table *table, bool flush, bool hidden);
/* Drops a table that was loaded and never put in force. */
int bc_dm_clear(const char *name);
/* The three steps of bc_dm_reload() for a hidden device, with its I/O held in between. */
int bc_dm_load(const char *name, const struct bc_dm_table *table);
int bc_dm_hold_io(const char *name);
int bc_dm_release_io(const char *name);

enum bc_dm_removal {
	BC_DM_NOW,
	BC_DM_LATER, /* when its last user lets go */
	BC_DM_LATER_NAMED, /* and udev's link stays meanwhile */
};

int bc_dm_remove(const char *name, enum bc_dm_removal when);
/* Without udev, a removal takes the node at once. This makes it again, if the device remains. */
void bc_dm_restore_node(const char *name);
int bc_dm_rename(const char *name, const char *new_name);
/* Also drops a table that was loaded but not put in force, since it holds a key of its own. */
int bc_dm_suspend(const char *name);
int bc_dm_resume(const char *name);
int bc_dm_message(const char *name, const char *message);
int bc_dm_wait(const char *name, uint32_t event);

/* ->line is the table line or the status line. -ENODEV if there is no such device. */
int bc_dm_get_table(const char *name, struct bc_dm_device *device);
int bc_dm_get_status(const char *name, struct bc_dm_device *device);
int bc_dm_names(int (*visit)(const char *name, void *context), void *context);

#endif
