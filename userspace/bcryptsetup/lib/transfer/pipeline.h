/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A stream cut into chunks, which all cores read, convert and write, each its own. */
#ifndef BC_TRANSFER_PIPELINE_H
#define BC_TRANSFER_PIPELINE_H

#include "base/util.h"

struct bc_chunk {
	uint8_t *data;
	uint64_t offset; /* in the stream */
	size_t size; /* a step that meets the stream's end, or fails part-way, lowers it */
};

/* One step is given each chunk. Any may be NULL. */
struct bc_pipeline {
	int (*take)(void *context, struct bc_chunk *chunk); /* one at a time, in order */
	int (*convert)(void *context, struct bc_chunk *chunk); /* side by side */
	int (*put)(void *context, struct bc_chunk *chunk); /* one at a time, in order */
	void *context;
	uint64_t limit; /* the stream ends here at the latest */
	bool direct_io; /* no cache reads ahead or writes behind, so chunks should be large */
};

/*
 * Chunks start at multiples of 4096 bytes, and have room up to the next after their end. Whatever
 * fails, the first *@done bytes have been put, and no later chunk has.
 */
int bc_pipeline_run(const struct bc_pipeline *pipeline, uint64_t *done);

#endif
