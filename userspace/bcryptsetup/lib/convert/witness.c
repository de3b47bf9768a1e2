// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/convert/witness.h"

#include <string.h>

#define LABEL "witness"

int bc_witness_make(const struct bc_converter *converter, uint8_t witness[BC_DIGEST_SIZE])
{
	const struct bc_volume *volume = converter->volume;
	const struct bc_record *record = &converter->record;
	bool backwards = converter->layout.conversion.operation == BC_DECRYPT;
	struct bc_range gap = record->zone;
	struct {
		uint8_t mac[BC_MAC_SIZE];
		char label[sizeof(LABEL) - 1];
		uint8_t before[BC_SECTOR], after[BC_SECTOR];
	} text = { 0 };
	int err = 0;

	memset(witness, 0, BC_DIGEST_SIZE);
	if (volume->header.kind != BC_KIND_HEADER_FILE)
		return 0;
	if (!gap.length)
		gap.offset = backwards ? record->done_start : record->done_end;
	memcpy(text.label, LABEL, sizeof(text.label));
	if (gap.offset)
		err = bc_device_read(converter->data, text.before, BC_SECTOR,
				     converter->layout.offset + gap.offset - BC_SECTOR);
	if (!err && gap.offset + gap.length < converter->layout.size)
		err = bc_device_read(converter->data, text.after, BC_SECTOR,
				     converter->layout.offset + gap.offset + gap.length);
	/* A bad sector is named when its zone is read. */
	if (err)
		return 0;
	err = bc_master_sign_record(&volume->keys->master, &volume->header, (const uint8_t *)&text,
				    sizeof(text), text.mac);
	memcpy(witness, text.mac, BC_DIGEST_SIZE);
	explicit_bzero(&text, sizeof(text));
	return err;
}
