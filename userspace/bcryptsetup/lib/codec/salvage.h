/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Rebuilding a block from copies that are each damaged in other places. */
#ifndef BC_CODEC_SALVAGE_H
#define BC_CODEC_SALVAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BC_SALVAGE_COPIES_MAX 16

struct bc_salvage {
	const uint8_t *copies[BC_SALVAGE_COPIES_MAX];
	size_t count;
	/* A multiple of 512, and at most that of a header. */
	size_t size;
	/* Whether a combination is the original, by its checksum or digest. */
	bool (*is_right)(const uint8_t *block, const void *context);
	const void *context;
};

/* Writes the original to @block and returns true, or gives up after a bounded search. */
bool bc_salvage(const struct bc_salvage *job, uint8_t *block);

#endif
