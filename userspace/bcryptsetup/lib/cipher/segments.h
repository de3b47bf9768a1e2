/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A volume's cleartext as a list of ranges, each stored in its own form and place. */
#ifndef BC_CIPHER_SEGMENTS_H
#define BC_CIPHER_SEGMENTS_H

#include "base/util.h"

/* Three ranges can be laid over one. */
#define BC_SEGMENTS_MAX 7

enum bc_form {
	BC_FORM_MAIN, /* under the layout's cipher */
	BC_FORM_SECOND, /* under the new cipher of a re-encryption */
	BC_FORM_PLAIN,
	BC_FORM_UNUSABLE, /* all I/O to it must fail; only device-mapper is given this */
};

struct bc_segment {
	uint64_t start, size; /* in the cleartext, which is also what IVs follow */
	uint64_t offset; /* on the device */
	enum bc_form form;
	bool elsewhere; /* on another device than the volume's */
};

/* In order, from 0 on and with no gap. */
struct bc_segments {
	unsigned int count;
	struct bc_segment list[BC_SEGMENTS_MAX];
};

/* Put @segment in the place of whatever was there. It may be empty. */
void bc_segments_overlay(struct bc_segments *segments, struct bc_segment segment);
/* As much of the range as lies in one segment. The last segment counts as endless. */
struct bc_segment bc_segments_part(const struct bc_segments *segments, uint64_t start,
				   uint64_t size);

#endif
