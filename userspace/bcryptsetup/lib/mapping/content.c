// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/mapping/content.h"

#include <pthread.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/process.h"

#define RENEWAL (BC_SECOND / 4) /* well within the shortest timeout */
#define GRACE (25 * BC_SECOND)

struct reading {
	const char *path;
	struct bc_signature *content;
	struct bc_failure failure;
};

static void *read_content(void *context)
{
	struct reading *reading = context;
	struct bc_device *cleartext;
	int err = bc_device_open(&cleartext, reading->path, BC_DEVICE_READ);

	reading->failure = bc_failure_save(err ?: bc_signature_find(cleartext, reading->content));
	bc_device_close(cleartext);
	return NULL;
}

static bool ends_soon(pthread_t reader)
{
	struct timespec until;

	clock_gettime(CLOCK_MONOTONIC, &until);
	until.tv_nsec += RENEWAL;
	until.tv_sec += until.tv_nsec / BC_SECOND;
	until.tv_nsec %= BC_SECOND;
	return !pthread_clockjoin_np(reader, NULL, CLOCK_MONOTONIC, &until);
}

static void keep_key_for(pthread_t reader, const struct bc_mapping *mapping,
			 struct bc_layout *layout)
{
	uint64_t deadline = bc_boot_time() + GRACE;

	do {
		if (ends_soon(reader))
			return;
	} while (layout->key.size && bc_boot_time() < deadline &&
		 !mapping->backend->renew(mapping, layout));
	bc_layout_clear(layout);
	bc_warn("still reading %s; if it is locked, run {bcs_resume()}", mapping->name);
	pthread_join(reader, NULL);
}

/* Signals and callbacks stay with the caller's thread. */
static int start(pthread_t *reader, struct reading *reading)
{
	sigset_t before = bc_signals_hold_all();
	int err = pthread_create(reader, NULL, read_content, reading);

	bc_signals_release(&before);
	return err ? bc_fail(-err, "cannot start a thread: %s", strerror(err)) : 0;
}

int bc_mapping_read_content(const struct bc_mapping *mapping, struct bc_layout *layout,
			    struct bc_signature *content)
{
	struct reading reading = { .path = mapping->path, .content = content };
	struct bc_mapping now = *mapping;

	if (bc_timeouts_set(&mapping->timeouts)) {
		pthread_t reader;
		int err = start(&reader, &reading);

		if (err)
			return err;
		keep_key_for(reader, mapping, layout);
	} else {
		bc_layout_clear(layout);
		read_content(&reading);
	}
	return bc_mapping_refresh(&now) ?: bc_failure_restore(&reading.failure);
}
