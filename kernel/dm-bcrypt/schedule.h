/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where and when the cipher runs. schedule.c has the rules. */
#ifndef BCRYPT_SCHEDULE_H
#define BCRYPT_SCHEDULE_H

#include <linux/workqueue.h>

#include "compat.h"

struct bcrypt_io;
struct bcrypt_target;

/* Requests of one direction that wait for the cipher, oldest first. */
struct bcrypt_fifo {
	struct list_head ios;
	unsigned long bytes;
};

/* The large requests that one CPU has submitted in one direction. */
struct bcrypt_feeder {
	atomic_t in_flight;
	unsigned long fed_at; /* the jiffy of the last one */
	unsigned int alone; /* how many in a row found no other in flight */
};

/* A worker starts near its CPU, but the kernel may move it. */
struct bcrypt_worker {
	struct work_struct work;
	struct bcrypt_target *target;
	struct bcrypt_workers *workers;
	bool awake; /* under the lock of @workers */
};

struct bcrypt_cpu {
	struct bcrypt_target *target;
	struct bcrypt_feeder feeders[2]; /* indexed by direction */
	struct bcrypt_worker workers[2];
	unsigned int jobs; /* of the crypto API */
	spinlock_t lock; /* for both FIFOs */
	struct bcrypt_fifo completed; /* reads, for @softirq */
	bcrypt_bh_work softirq;
	struct bcrypt_fifo gathered; /* writes, for the end of a plug or else @overdue */
	struct delayed_work overdue;
	atomic_t plugs; /* plugs whose callback has yet to run */
};

/* The workers of one direction, and what has been handed over to them. */
struct bcrypt_workers {
	struct workqueue_struct *queue;
	spinlock_t lock;
	struct bcrypt_fifo backlog;
	unsigned int awake;
	unsigned long crowded_at; /* when no CPU was spare; reset when a worker goes idle */
} ____cacheline_aligned_in_smp;

struct bcrypt_scheduler {
	struct bcrypt_cpu __percpu *cpus;
	unsigned int large_size;
	unsigned int group_size;
	unsigned long small_read_at; /* the jiffy of the last one */
	struct bcrypt_workers workers[2]; /* indexed by direction */
};

/* Call destroy even if init fails. */
int bcrypt_schedule_init(struct bcrypt_target *target);
void bcrypt_schedule_destroy(struct bcrypt_target *target);

/* Call these at the start and at the end of a read or write, in any context. */
void bcrypt_schedule_enter(struct bcrypt_io *io);
void bcrypt_schedule_leave(struct bcrypt_io *io);

/*
 * Call these around a job of the crypto API that completes synchronously. Skip the second if the
 * first returned 0.
 */
u64 bcrypt_schedule_start_timing(struct bcrypt_target *target);
void bcrypt_schedule_end_timing(struct bcrypt_target *target, u64 start, unsigned int bytes);

/* Each passes the request to bcrypt_io_convert(), now or later. The first may sleep. */
void bcrypt_schedule_write(struct bcrypt_io *io);
void bcrypt_schedule_read(struct bcrypt_io *io);

#endif
