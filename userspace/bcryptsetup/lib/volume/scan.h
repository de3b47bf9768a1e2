/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Searching a whole device for bands that are not where a reader looks. It writes nothing. */
#ifndef BC_VOLUME_SCAN_H
#define BC_VOLUME_SCAN_H

#include "lib/volume/volume.h"

#define BC_FINDINGS_MAX 32

/* A volume, placed by the offset that one of its bands claims. Nothing here is authenticated. */
struct bc_finding {
	struct bc_range window;
	unsigned int bands; /* a bit for each one found */
	uint64_t sequence;
	uint8_t volume_id[BC_ID_SIZE];
	char uuid[BC_UUID_TEXT_SIZE];
	char label[BC_LABEL_MAX + 1];
};

struct bc_findings {
	struct bc_finding list[BC_FINDINGS_MAX];
	unsigned int count;
};

int bc_volume_scan(struct bc_device *device, struct bc_findings *findings);

#endif
