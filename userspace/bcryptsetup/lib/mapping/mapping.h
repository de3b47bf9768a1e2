/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Open volumes, whichever back end serves them. */
#ifndef BC_MAPPING_MAPPING_H
#define BC_MAPPING_MAPPING_H

#include <limits.h>

#include "lib/cipher/layout.h"
#include "lib/device/device.h"

#define BC_NAME_MAX 128 /* with the NUL; device-mapper's limit */

/* In seconds; 0 for none. */
struct bc_timeouts {
	uint64_t key, idle, max_sleep;
	bool fail; /* after expiry, fail new I/O rather than hold it */
};

static inline bool bc_timeouts_set(const struct bc_timeouts *timeouts)
{
	return timeouts->key || timeouts->idle;
}

/* Whether they can keep a writer waiting. */
static inline bool bc_timeouts_hold(const struct bc_timeouts *timeouts)
{
	return bc_timeouts_set(timeouts) && !timeouts->fail;
}

struct bc_open_request {
	const char *name;
	struct bc_device *device; /* holds the data; claimed by the caller */
	const struct bc_layout *layout;
	const char *backend; /* NULL for the first that works */
	bool read_only;
	struct bc_timeouts timeouts;
};

enum bc_mapping_state {
	BC_MAPPING_ACTIVE,
	BC_MAPPING_LOCKED, /* the key is wiped */
	BC_MAPPING_DISCONNECTED, /* its device was pulled out, or its server died */
};

struct bc_mapping {
	const struct bc_backend *backend;
	char name[BC_NAME_MAX];
	char instance[BC_NAME_MAX + 1]; /* differs each time that a name is opened */
	char path[PATH_MAX]; /* of the cleartext */
	dev_t devno; /* of the cleartext; 0 if that is a file */
	enum bc_mapping_state state;
	bool suspended; /* locked on request, and not by a timeout */

	struct bc_layout layout; /* with the size of the key, but no key */
	char type[16]; /* in place of layout.type */
	const char *module; /* "dm-bcrypt" or "dm-crypt", whatever the target is called; or NULL */
	char engine[96];
	bool read_only;

	char device[PATH_MAX]; /* what holds the data; for messages, as it may lead elsewhere now */
	dev_t device_devno; /* as in struct bc_device */
	ino_t device_inode;
	dev_t loop; /* the loop device that we put over it, or 0 */
	bool direct_io; /* the ciphertext is not cached */

	bool has_counters;
	uint64_t encrypted, decrypted, errors; /* the first two in 512-byte sectors */
	struct bc_timeouts timeouts;
	uint64_t key_left, idle_left; /* seconds, where that timeout is set */
	uint32_t event; /* the back end's own count of changes, for ->wait() */
};

enum bc_close_mode {
	BC_CLOSE_IF_UNUSED,
	BC_CLOSE_DEFERRED, /* when its last user lets go */
	BC_CLOSE_FORCED, /* now: detach its mounts, and fail whoever still uses it */
};

struct bc_backend {
	const char *name;

	/* -EOPNOTSUPP, with the reason recorded, lets the next back end try. Leaves nothing on failure. */
	int (*open)(const struct bc_open_request *request);
	/* Fill in the zeroed @mapping, or give -ENODEV. */
	int (*find)(const char *name, struct bc_mapping *mapping);
	/* Pass each name that ->find() might know to @visit, until that returns nonzero. */
	int (*names)(int (*visit)(const char *name, void *context), void *context);
	/* The ->module of a device that another tool made, or NULL. The call itself may be NULL. */
	const char *(*module_of)(const char *name);
	/* As bc_mapping_tidy(); may be NULL. */
	void (*tidy)(void);
	/* The data is on the medium when this returns 0, unless it had to be deferred. */
	int (*close)(const struct bc_mapping *mapping, enum bc_close_mode mode);

	/* As bc_mapping_reach(). */
	int (*reach)(const struct bc_mapping *mapping, enum bc_device_access access,
		     struct bc_device **device);
	/* Bring ->device up to date after a rename; NULL where ->find() has done so. */
	void (*locate)(struct bc_mapping *mapping);

	/* Hold new I/O, and wipe the key. */
	int (*suspend)(const struct bc_mapping *mapping);
	/* These two must refuse a key other than the mapping's, with -EKEYREJECTED. */
	int (*resume)(const struct bc_mapping *mapping, const struct bc_layout *layout);
	int (*resize)(const struct bc_mapping *mapping, const struct bc_layout *layout);
	/*
	 * Start the timeouts afresh, even if one has passed. -EBUSY if it is suspended. NULL for a
	 * back end that has no timeouts.
	 */
	int (*renew)(const struct bc_mapping *mapping, const struct bc_layout *layout);
	/* Sleep until the state may differ from that in @mapping, or it is closed. */
	int (*wait)(const struct bc_mapping *mapping);
};

/* Check that @name is well-formed. Looks at nothing else. */
int bc_mapping_check_spelling(const char *name);
/* Check that @name is well-formed and free, before the user is asked for a passphrase. */
int bc_mapping_check_name(const char *name);
/* For root, of a name or device that is no volume of ours: whether another tool has it open. */
bool bc_mapping_is_foreign(const char *name);

/* Remove what a killed `open` has left half made, which holds its key and its device. */
void bc_mapping_tidy(void);

/* Warns when the back end is not the first. Describes the result in @mapping. */
int bc_mapping_open(const struct bc_open_request *request, struct bc_mapping *mapping);

/* -ENODEV if it is not open. @name may also be the cleartext's path, the data's, or UUID=. */
int bc_mapping_find(const char *name, struct bc_mapping *mapping);
/* Read it again, after a wait. -ENODEV if it was closed, even if its name is in use again. */
int bc_mapping_refresh(struct bc_mapping *mapping);
int bc_mapping_find_on(const struct bc_device *device, struct bc_mapping *mapping);
/* Until @visit returns nonzero, which is then the result. */
int bc_mapping_each(int (*visit)(const struct bc_mapping *mapping, void *context), void *context);

/* Refuses one whose volume is half-converted, for a change that takes a single key and table. */
int bc_mapping_check_unconverted(const struct bc_mapping *mapping);

/* Whether a read of the block device @devno would wait for somebody to resume it. */
bool bc_mapping_is_asleep(dev_t devno);

/*
 * Open what holds its data, even if that was renamed, deleted or hidden by a mount. To be written,
 * a file under a kernel back end must still have a path.
 */
int bc_mapping_reach(const struct bc_mapping *mapping, enum bc_device_access access,
		     struct bc_device **device);
/* For back ends: by ->device, if that is still the same. -ESTALE if not. */
int bc_mapping_reach_by_path(const struct bc_mapping *mapping, enum bc_device_access access,
			     struct bc_device **device);

int bc_mapping_close(const struct bc_mapping *mapping, enum bc_close_mode mode);
/* Close a mapping just opened, because the next step failed. Returns @err, with its message. */
int bc_mapping_abandon(const struct bc_mapping *mapping, int err);

/*
 * Give an open volume the size in @layout, once its device or file has room for that. Grow it after
 * the header has changed, and shrink it before.
 */
int bc_mapping_resize(const struct bc_mapping *mapping, const struct bc_layout *layout);

#endif
