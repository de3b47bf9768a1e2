// SPDX-License-Identifier: GPL-2.0-or-later
/* Reasons not to write to the data of a half-converted volume. */
#include "lib/convert/converter.h"
#include "lib/convert/peek.h"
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

/* A decryption leaves only ciphertext at the start until the end, so the device can look unused. */
static int check_unreused(const struct bc_converter *converter)
{
	struct bc_signature signature;
	int err = bc_signature_find(converter->data, &signature);

	if (err || !signature.type[0])
		return err;
	return bc_fail(-EEXIST,
		       "%s is partly decrypted, but now %s, so it may have been reused; give "
		       "{BCS_FORCE} to write to it",
		       converter->data->path, bc_content_of(&signature).text);
}

int bc_converter_check_device(const struct bc_converter *converter)
{
	const struct bc_volume *volume = converter->volume;
	const struct bc_header *header = &volume->header;
	bool expected = start_is_decrypted(converter);
	int err = 0;

	if (header->kind == BC_KIND_HEADER_FILE && !volume->access.force &&
	    header->conversion.flags & BC_CONVERSION_PATTERNED)
		err = check_pattern(converter);
	if (!err && header->conversion.operation == BC_DECRYPT && bc_first_band(header) &&
	    !expected && !volume->access.force)
		err = check_unreused(converter);
	/* Until an encryption covers the head, the file system is there too. */
	if (header->conversion.operation == BC_ENCRYPT &&
	    header->conversion.step == BC_STEP_ANNOUNCED)
		expected = header->kind == BC_KIND_ATTACHED &&
			   (converter->record.aside || volume->access.converting);
	if (err)
		return err;
	return expected ? bc_volume_check_writable(volume) :
			  bc_volume_check_data_writable(volume, converter->data);
}
