/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The records of a conversion, in the spare space of an unlocked volume's bands. */
#ifndef BC_VOLUME_RECORDS_H
#define BC_VOLUME_RECORDS_H

#include "lib/codec/conversion.h"
#include "lib/volume/volume.h"

/*
 * The current record: 1 if there is one, 0 if none counts. @bytes, from bc_device_buffer(), has
 * BC_RECORD_AREA_SIZE, and gets all of it. *@everywhere is whether every band has it.
 */
int bc_volume_read_record(const struct bc_volume *volume, struct bc_record *record, uint8_t *bytes,
			  bool *everywhere);
/* How much cleartext is converted. It takes no key, and so is fit only to be shown. */
uint64_t bc_volume_peek_progress(const struct bc_volume *volume);

/*
 * Writes @record, whose samples are in @bytes, to every band, and flushes. It fails unless all have
 * it then; *@copies is how many do.
 */
int bc_volume_write_record(const struct bc_volume *volume, const struct bc_record *record,
			   uint8_t *bytes, unsigned int *copies);
/* Copies the current record to every band, if the volume has one. */
int bc_volume_spread_record(const struct bc_volume *volume);

#endif
