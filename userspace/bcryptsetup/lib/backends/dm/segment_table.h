/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tables with a target for each segment of a layout. */
#ifndef BC_BACKENDS_DM_SEGMENT_TABLE_H
#define BC_BACKENDS_DM_SEGMENT_TABLE_H

#include "lib/backends/dm/keyring.h"
#include "lib/backends/dm/table_line.h"

struct bc_dm_forms {
	const char *target; /* of the encrypted segments */
	const struct bc_layout *layout;
	struct bc_timeouts timeouts;
	dev_t device, elsewhere;
	bool read_only;
	struct bc_dm_key keys[2]; /* by enum bc_form */
};

/* Recall them after a failure too. */
int bc_dm_forms_lend_keys(struct bc_dm_forms *forms);
void bc_dm_forms_recall_keys(struct bc_dm_forms *forms);

struct bc_dm_segment_table {
	struct bc_dm_table targets[BC_SEGMENTS_MAX]; /* the first is the table */
	char lines[BC_SEGMENTS_MAX][BC_DM_LINE_MAX];
};

int bc_dm_segment_table(struct bc_dm_segment_table *table, const struct bc_dm_forms *forms,
			const struct bc_segments *segments);

/* The other way: false unless @part is a target with a cipher. It fills in what such a line says. */
bool bc_dm_part_parse(const struct bc_dm_part *part, struct bc_mapping *mapping,
		      struct bc_dm_source *source);
/* Describes a half-converted volume by its table @dm. -ENODEV if that is for another back end. */
int bc_dm_segments_read(const struct bc_dm_device *dm, struct bc_mapping *mapping,
			struct bc_dm_source *source);

#endif
