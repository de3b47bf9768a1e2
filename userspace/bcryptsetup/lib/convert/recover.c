// SPDX-License-Identifier: GPL-2.0-or-later
/* The cleartext of a zone that was being rewritten, whose pieces are in either form. */
#include <string.h>

#include "base/error.h"
#include "lib/convert/zone.h"

#define UNIT_MAX 4096

struct mixture {
	const struct bc_converter *converter;
	enum bc_form sampled, other;
};

static enum bc_form form_of(const struct mixture *mixture, const uint8_t *piece, uint64_t position)
{
	const struct bc_record *record = &mixture->converter->record;
	const uint8_t *sample = mixture->converter->stored + BC_RECORD_SAMPLES_AT +
				(position - record->zone.offset) / BC_SECTOR * BC_SAMPLE_SIZE;

	return memcmp(piece + record->sample_at, sample, BC_SAMPLE_SIZE) ? mixture->other :
									   mixture->sampled;
}

/* A piece decrypts once all before it are in its own form, and their cleartext gives us those. */
static int rebuild(const struct mixture *mixture, uint8_t *bytes, size_t size, uint64_t position)
{
	const struct bc_cipher *cipher = mixture->converter->cipher;
	uint8_t trial[UNIT_MAX];
	int err = 0;

	for (size_t at = 0; !err && at < size; at += BC_SECTOR) {
		enum bc_form form = form_of(mixture, bytes + at, position + at);

		err = bc_cipher_crypt_as(cipher, form, BCRYPT_ENCRYPT, trial, bytes, size,
					 position);
		memcpy(trial + at, bytes + at, BC_SECTOR);
		if (!err)
			err = bc_cipher_crypt_as(cipher, form, BCRYPT_DECRYPT, trial, trial, size,
						 position);
		memcpy(bytes + at, trial + at, BC_SECTOR);
	}
	explicit_bzero(trial, sizeof(trial));
	return err;
}

static int recover_unit(const struct mixture *mixture, uint8_t *bytes, size_t size,
			uint64_t position)
{
	enum bc_form form = form_of(mixture, bytes, position);

	for (size_t at = BC_SECTOR; at < size; at += BC_SECTOR)
		if (form_of(mixture, bytes + at, position + at) != form)
			return rebuild(mixture, bytes, size, position);
	return bc_cipher_crypt_as(mixture->converter->cipher, form, BCRYPT_DECRYPT, bytes, bytes,
				  size, position);
}

int bc_converter_recover(const struct bc_converter *converter, uint8_t *clear)
{
	const struct bc_record *record = &converter->record;
	struct bc_segments segments = bc_converter_segments(converter, record);
	struct bc_segment old =
		bc_segments_part(&segments, record->zone.offset, record->zone.length);
	struct bc_segment new = bc_converter_new_form(converter, record->zone);
	bool decrypting = new.form == BC_FORM_PLAIN;
	const struct mixture mixture = { converter, decrypting ? old.form : new.form,
					 decrypting ? new.form : old.form };
	size_t unit = bc_layout_unit(&converter->layout);
	int err = bc_zone_read(converter->data, clear, new.size, new.offset);

	for (size_t at = 0; !err && at < new.size; at += unit)
		err = recover_unit(&mixture, clear + at, unit, new.start + at);
	return err;
}
