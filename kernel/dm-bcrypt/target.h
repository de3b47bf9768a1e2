/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A map of the module:
 *
 *	module.c	registers the target under one name or two
 *	bcrypt_target.c	device-mapper's methods for the name "bcrypt"
 *	table.c		parses and prints its table line
 *	crypt/		the same for the name "crypt", and dm-crypt's rare modes: see crypt/crypt.h
 *	target.c	the methods that both names share
 *	io.c		the steps of a read or write
 *	schedule.c	where and when the cipher runs
 *	key_state.c	whether the key is present: timeouts, wiping, held requests
 *	page_pool.c	pages for ciphertext
 *	cipher.c	parses cipher strings and sets keys, for one of these two:
 *	cipher_batch.c	runs batches of sectors on our own AES code, in engine/
 *	cipher_capi.c	runs sectors on the kernel's crypto API
 *	key.c		reads keys from hex or from a keyring
 *
 * Calls go down this list, with two exceptions. schedule.c calls io.c back when it is time to run
 * the cipher. And for the rare modes, io.c and cipher.c call crypt/bounce_io.c and
 * crypt/generic_cipher.c.
 *
 * To "convert" is to encrypt or decrypt, as in dm-crypt. A mapping is "locked" once its key has
 * been wiped, and a request that then waits for the key is "held".
 */
#ifndef BCRYPT_TARGET_H
#define BCRYPT_TARGET_H

#include <linux/device-mapper.h>
#include <linux/hrtimer.h>
#include <linux/percpu-refcount.h>
#include <linux/workqueue.h>

#include "cipher.h"
#include "page_pool.h"
#include "schedule.h"

struct bcrypt_counters {
	u64 sectors[2]; /* of 512 bytes, indexed by direction */
	u64 errors;
	u64 handed_over;
	u64 pool_waits;
};

struct bcrypt_key_state {
	struct percpu_ref users; /* requests in flight; killed when a wipe begins */
	struct percpu_ref converters; /* those using the key; killed before it is wiped */

	/* From the table, in seconds. Zero is never. */
	u32 key_timeout;
	u32 idle_timeout;
	u32 max_sleep;
	bool fail_when_locked;

	struct mutex mutex; /* serialises wiping and setting the key */
	wait_queue_head_t users_left;
	struct completion converters_left;
	bool locked;
	bool stopping;
	atomic64_t keyed_at; /* in CLOCK_BOOTTIME */
	atomic64_t used_at;
	struct hrtimer expiry_timer;
	struct work_struct expiry_work;

	spinlock_t held_lock;
	struct list_head held; /* oldest first */
	struct hrtimer sleep_timer;
	struct work_struct sleep_work;
};

struct bcrypt_target {
	struct dm_target *ti;
	struct dm_dev *dev;
	sector_t start;
	u64 iv_offset;
	unsigned int max_io_size; /* a power of two; larger requests are split */
	bool started;
	struct bcrypt_counters __percpu *counters;
	struct bcrypt_cipher cipher;
	struct bcrypt_key_state key_state;
	struct bcrypt_pool pool;
	struct bcrypt_scheduler scheduler;
	struct workqueue_struct *pool_queue;

	char *cipher_text;
	char *key_reference; /* NULL if the key was given in hex */
	struct bcrypt_fingerprint fingerprint;
};

/* Device-mapper allocates this with each bio, so the target allocates nothing but pages. */
struct bcrypt_io {
	struct bcrypt_target *target;
	struct bio *bio;
	struct bcrypt_extent data; /* the bio, as it was before lower drivers advanced it */
	bio_end_io_t *dm_end_io;
	struct bcrypt_feeder *feeder; /* NULL unless the request is large */
	bool shareable;
	bool fetched; /* a read that has only its decryption left */
	union {
		struct work_struct work;
		struct {
			struct list_head link;
			ktime_t deadline;
		} held;
	};
	struct bio buffer_bio;
	struct bcrypt_buffer buffer;
	struct bcrypt_capi_job job; /* last: the crypto API's request follows */
};

/* A queue that makes progress without memory, and whose work never waits for a device. */
static inline struct workqueue_struct *bcrypt_prompt_queue(const struct bcrypt_target *target)
{
	return target->scheduler.workers[BCRYPT_DECRYPT].queue;
}

/* Readahead may be refused for any reason, so its failure is not counted. */
static inline void bcrypt_count_error(struct bcrypt_target *target, const struct bio *bio)
{
	if (!(bio->bi_opf & REQ_RAHEAD))
		this_cpu_inc(target->counters->errors);
}

/* bcrypt_target.c */

extern struct target_type bcrypt_target_type;

/* target.c */

/* @target must be zeroed. After init, it is safe to destroy at any step. Failures set ti->error. */
void bcrypt_target_init(struct bcrypt_target *target, struct dm_target *ti);
int bcrypt_target_open_device(struct bcrypt_target *target, const char *path);
int bcrypt_target_start(struct bcrypt_target *target);
void bcrypt_target_destroy(struct bcrypt_target *target);

int bcrypt_target_map(struct dm_target *ti, struct bio *bio);
/* Sets the key, and starts the requests that were held for it. */
int bcrypt_target_set_key(struct bcrypt_target *target, const struct bcrypt_key *key);
void bcrypt_target_presuspend(struct dm_target *ti);
void bcrypt_target_postsuspend(struct dm_target *ti);
void bcrypt_target_print_status(const struct bcrypt_target *target, char *result,
				unsigned int maxlen);
int bcrypt_target_iterate_devices(struct dm_target *ti, iterate_devices_callout_fn fn, void *data);
void bcrypt_target_io_hints(struct dm_target *ti, struct queue_limits *limits);

/* table.c */

enum {
	BCRYPT_ARG_CIPHER,
	BCRYPT_ARG_KEY,
	BCRYPT_ARG_IV_OFFSET,
	BCRYPT_ARG_DEVICE,
	BCRYPT_ARG_OFFSET,
	BCRYPT_ARG_OPTION_COUNT,
};

/* Fills in @target from the arguments, and sets the key. */
int bcrypt_table_read(struct bcrypt_target *target, unsigned int argc, char **argv);
void bcrypt_table_print(const struct bcrypt_target *target, char *result, unsigned int maxlen);

/* io.c */

/* Call destroy even if init fails. */
int bcrypt_io_init(struct bcrypt_target *target);
void bcrypt_io_destroy(struct bcrypt_target *target);

/* Starts, holds or refuses a request. Returns what a map method does. May sleep. */
int bcrypt_io_admit(struct bcrypt_io *io);

/* Takes over a read, write or discard that already has its reference to @users. May sleep. */
void bcrypt_io_start(struct bcrypt_io *io);

/*
 * Converts a @group of requests of one target and direction, then submits the writes and completes
 * the reads. Writes need @may_sleep. Afterwards the list is invalid, and the target may have been
 * freed.
 */
void bcrypt_io_convert(struct list_head *group, bool may_sleep);

/*
 * Sets up @io->buffer_bio as a copy of the request, for the device below and with the buffer's
 * pages.
 */
void bcrypt_io_make_bio(struct bcrypt_io *io, bio_end_io_t *done);

/* Ends the request. Afterwards both @io and the target may be gone. */
void bcrypt_io_finish(struct bcrypt_io *io, blk_status_t status);

static inline struct bcrypt_io *bcrypt_io_of_work(struct work_struct *work)
{
	return container_of(work, struct bcrypt_io, work);
}

static inline void bcrypt_io_queue(struct bcrypt_io *io, struct workqueue_struct *queue,
				   work_func_t step)
{
	INIT_WORK(&io->work, step);
	queue_work(queue, &io->work);
}

/* Queues the next @step on the encrypt queue for a write, or on the decrypt queue for a read. */
void bcrypt_io_hand_over(struct bcrypt_io *io, work_func_t step);

static inline enum bcrypt_direction bcrypt_direction_of(const struct bcrypt_io *io)
{
	return op_is_write(bio_op(io->bio)) ? BCRYPT_ENCRYPT : BCRYPT_DECRYPT;
}

/* key_state.c */

/* Lets requests through and starts the timeouts. After a failure, do not call destroy. */
int bcrypt_key_state_init(struct bcrypt_target *target);
void bcrypt_key_state_destroy(struct bcrypt_target *target);

/*
 * For a request that could not get a reference to @users. Holds or refuses it, and sets @verdict to
 * what a map method returns. Returns false instead if the key has been set meanwhile: the request
 * then has its reference.
 */
bool bcrypt_key_state_hold(struct bcrypt_io *io, int *verdict);
void bcrypt_key_state_end_held(struct bcrypt_target *target, blk_status_t status);
int bcrypt_key_state_wipe(struct bcrypt_target *target);
/* On success, moves the held requests to @released, each with its reference. Start them all. */
int bcrypt_key_state_set(struct bcrypt_target *target, const struct bcrypt_key *key,
			 struct list_head *released);

/* Rounded up. Negative if that timeout is not running. */
s64 bcrypt_key_state_key_seconds_left(const struct bcrypt_key_state *state);
s64 bcrypt_key_state_idle_seconds_left(const struct bcrypt_key_state *state);

/* Requests do not move the idle timer: it reads @used_at when it fires. One store for each tick. */
static inline void bcrypt_key_state_note_use(struct bcrypt_key_state *state)
{
	ktime_t now = ktime_get_coarse_boottime();

	if (atomic64_read(&state->used_at) < now)
		atomic64_set(&state->used_at, now);
}

/* Call get before each use of the key, and put after it. Both work in any context. */
static inline bool bcrypt_key_state_get(struct bcrypt_key_state *state)
{
	bool present = percpu_ref_tryget_live(&state->converters);

	smp_rmb(); /* the key is read after the count; pairs with bcrypt_key_state_set() */
	return present;
}

static inline void bcrypt_key_state_put(struct bcrypt_key_state *state)
{
	percpu_ref_put(&state->converters);
}

#endif
