// SPDX-License-Identifier: GPL-2.0-or-later
/* Reasons not to write to the data of a half-converted volume. */
#include <string.h>

#include "lib/codec/bytes.h"
#include "lib/convert/peek.h"
#include "lib/convert/witness.h"
#include "lib/volume/other_content.h"

/* From then on the device starts with whatever the volume held, signature and all. */
static bool start_is_decrypted(const struct bc_converter *converter)
{
	const struct bc_record *record = &converter->record;

	return converter->layout.conversion.operation == BC_DECRYPT &&
	       (!bc_converter_left(converter) || (record->zone.length && !record->zone.offset));
}

static int check_pattern(const struct bc_converter *converter)
{
	struct bc_layout layout;
	int result = bc_converter_layout(converter, &layout);

	if (!result)
		result = bc_peek_is_patterned(&layout, converter->data);
	bc_layout_clear(&layout);
	if (result)
		return MIN(result, 0);
	return bc_fail(-EEXIST,
		       "the start of %s does not read as it did when the conversion began, so %s "
		       "may not be its header; check both, or give {BCS_FORCE} if you are sure",
		       converter->data->path, converter->volume->device->path);
}

/* With only tail bands and ciphertext at its start, the device can look unused. */
static int check_unreused(const struct bc_converter *converter)
{
	struct bc_signature signature;
	int err = bc_signature_find(converter->data, &signature);

	if (err || !signature.type[0])
		return err;
	return bc_fail(
		-EEXIST,
		"%s is %s, but now %s, so it may have been reused; give {BCS_FORCE} to write to it",
		converter->data->path,
		bc_operation_words(converter->layout.conversion.operation)->state,
		bc_content_of(&signature).text);
}

/* 1 if the record's witness matches the device, 0 if not, and -ENODATA if there is no telling. */
static int hear_witness(const struct bc_converter *converter)
{
	uint8_t now[BC_DIGEST_SIZE];
	int err = bc_witness_make(converter, now);

	if (err)
		return err;
	if (bc_all_zero(now, sizeof(now)) || bc_all_zero(converter->record.witness, sizeof(now)))
		return -ENODATA;
	return !memcmp(now, converter->record.witness, sizeof(now));
}

static bool may_be_mispaired(const struct bc_converter *converter)
{
	const struct bc_volume *volume = converter->volume;

	return volume->header.kind == BC_KIND_HEADER_FILE && !volume->access.force &&
	       bc_converter_left(converter);
}

int bc_converter_check_record(const struct bc_converter *converter)
{
	int result = may_be_mispaired(converter) && !converter->record.opened ?
			     hear_witness(converter) :
			     1;

	if (result)
		return result == -ENODATA ? 0 : MIN(result, 0);
	return bc_fail(
		-EEXIST,
		"%s is not as the conversion left it, so %s may not be its header, or one of "
		"the two is an older copy; use the right ones, since {BCS_FORCE} may destroy data",
		converter->data->path, converter->volume->device->path);
}

/* The data starts with random bytes, so that tells nothing. */
static int check_vouched(const struct bc_converter *converter)
{
	const struct bc_volume *volume = converter->volume;
	const struct bc_conversion *conversion = &volume->header.conversion;

	if (!volume->access.converting && !converter->record.zone.length)
		return 0;
	if (conversion->step == BC_STEP_MOVING ?
		    hear_witness(converter) > 0 :
		    conversion->operation == BC_ENCRYPT ||
			    bc_volume_knows_start(volume, converter->data))
		return 0;
	return bc_fail(
		-EEXIST,
		"nothing on %s shows that it is the data that %s was converting, and any other "
		"would be destroyed; check both, and give {BCS_FORCE}",
		converter->data->path, volume->device->path);
}

int bc_converter_check_device(const struct bc_converter *converter)
{
	const struct bc_volume *volume = converter->volume;
	const struct bc_header *header = &volume->header;
	bool tail_only = bc_first_band(header),
	     encrypting = header->conversion.operation == BC_ENCRYPT;
	/* Until an encryption covers the head, the file system is there too. */
	bool has_signature = start_is_decrypted(converter) ||
			     (tail_only && encrypting && !converter->record.aside);
	int err = bc_converter_check_record(converter);

	if (!err && may_be_mispaired(converter))
		err = header->conversion.flags & BC_CONVERSION_PATTERNED ?
			      check_pattern(converter) :
			      check_vouched(converter);
	if (!err && tail_only && !has_signature && !volume->access.force)
		err = check_unreused(converter);
	if (err)
		return err;
	/* The job has looked whether that file system has grown over a band; `open` has not. */
	if (has_signature && (!encrypting || volume->access.converting))
		return bc_volume_check_writable(volume);
	return bc_volume_check_data_writable(volume, converter->data);
}
