/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The data of a half-converted volume: where each part of it is, and taking it further. The terms
 * are those of format-spec/conversion.md.
 */
#ifndef BC_CONVERT_CONVERTER_H
#define BC_CONVERT_CONVERTER_H

#include "lib/cipher/cipher.h"
#include "lib/codec/conversion.h"
#include "lib/volume/volume.h"

struct bc_converter {
	struct bc_volume *volume; /* unlocked; the caller's, as is @data */
	struct bc_device *data;
	bool keep_holes; /* a block of ciphertext that is all zero was never written, and stays so */

	struct bc_layout layout; /* both forms, and no segments */
	struct bc_cipher *cipher;
	struct bc_record record; /* the present state, even where no record says so yet */
	uint8_t *stored; /* the current record as it was read, with its samples */
	bool everywhere; /* every band had that */
	struct bc_zone *zones; /* two: one is prepared while the other is written */
	double seconds; /* that the last advance took */
	/* After a failure: the cleartext that must not be used until the volume is settled. */
	struct bc_range doubt;
};

/* state.c */
/* The volume is being encrypted, re-encrypted or decrypted. Release it after a failure too. */
int bc_converter_load(struct bc_converter *converter, struct bc_volume *volume,
		      struct bc_device *data);
void bc_converter_release(struct bc_converter *converter);

static inline uint64_t bc_converter_done(const struct bc_converter *converter)
{
	return converter->record.done_end - converter->record.done_start;
}

static inline uint64_t bc_converter_left(const struct bc_converter *converter)
{
	return converter->layout.size - bc_converter_done(converter);
}

/* How that range of the cleartext is stored once it is converted; and the head, while aside. */
struct bc_segment bc_converter_new_form(const struct bc_converter *converter,
					struct bc_range range);
struct bc_segment bc_converter_aside(const struct bc_converter *converter);
/* Where everything is in the state of @record, with its zone still in the old form. */
struct bc_segments bc_converter_segments(const struct bc_converter *converter,
					 const struct bc_record *record);
/* For a back end. A zone is worked out in memory, and must then not be written. */
int bc_converter_layout(const struct bc_converter *converter, struct bc_layout *layout);

/* recover.c. The cleartext of the current record's zone. */
int bc_converter_recover(const struct bc_converter *converter, uint8_t *clear);

/* checks.c. Whether the data may be written: it is this volume's, and nobody has reused it. */
int bc_converter_check_device(const struct bc_converter *converter);

/* advance.c. The volume was read with ->converting, and its bands can be written. */
/* Takes the memory that the rest need. They do so themselves, if it has not been done. */
int bc_converter_reserve(struct bc_converter *converter);
bool bc_converter_is_settled(const struct bc_converter *converter);
int bc_converter_settle(struct bc_converter *converter);
/* From a settled state: every step before data moves. @new_key is for a re-encryption. */
int bc_converter_start(struct bc_converter *converter, const struct bc_secret *new_key);
/* Converts up to @size bytes, a multiple of 64 KiB, and leaves the volume settled. */
int bc_converter_advance(struct bc_converter *converter, uint64_t size);

#endif
