// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A header file or a backup "opens" any device, and only what is on that device can show a mistake:
 * "Before writing the data" in format-spec/reading.md.
 */
#include <string.h>

#include <openssl/crypto.h>

#include "lib/cipher/key_test.h"
#include "lib/volume/other_content.h"
#include "lib/volume/internal.h"

int bc_volume_borrow_keys(struct bc_volume *found, const struct bc_volume *backup)
{
	int authentic;

	found->keys = bc_secret_alloc(sizeof(*found->keys));
	if (!found->keys)
		return -ENOMEM;
	*found->keys = *backup->keys;
	authentic = bc_volume_authenticate(found);
	return MIN(authentic, 0);
}

bool bc_headers_encrypt_alike(const struct bc_header *one, const struct bc_header *other)
{
	return !memcmp(&one->suite, &other->suite, sizeof(one->suite)) &&
	       one->sector_size == other->sector_size && one->iv_unit == other->iv_unit &&
	       one->iv_offset == other->iv_offset && one->data_offset == other->data_offset &&
	       one->integrity == other->integrity;
}

static int compare_band(const struct bc_band *band, const struct bc_volume *backup,
			struct bc_sealed *sealed, const char **why)
{
	int err;

	if (!band->authentic) {
		*why = "has an intact header that the backup's master key does not authenticate";
		return 0;
	}
	err = bc_master_unseal(&backup->keys->master, &band->header, sealed);
	if (err == -EBADMSG)
		*why = "has a header whose volume key cannot be read";
	else if (!err && CRYPTO_memcmp(sealed->volume_key, backup->keys->sealed.volume_key,
				       sizeof(sealed->volume_key)))
		*why = "has another volume key than the backup";
	else if (!err && !bc_headers_encrypt_alike(&band->header, &backup->header))
		*why = "is encrypted in another way than the backup says";
	return err == -EBADMSG ? 0 : err;
}

int bc_volume_compare_keys(const struct bc_volume *found, const struct bc_volume *backup,
			   const char **why)
{
	struct bc_sealed *sealed = bc_secret_alloc(sizeof(*sealed));
	int err = sealed ? 0 : -ENOMEM;

	*why = NULL;
	/* An erased or destroyed header no longer says anything about the data. */
	bc_for_each_band(band, found)
		if (!err && !*why && bc_band_has_keys(band) && band->header.state == BC_STATE_LIVE)
			err = compare_band(band, backup, sealed, why);
	bc_secret_free(sealed);
	return err;
}

bool bc_volume_key_fits(const struct bc_volume *volume, struct bc_device *data)
{
	struct bc_layout layout = { 0 };
	bool fits = !bc_volume_describe(volume, &layout) && bc_cipher_key_fits(&layout, data) > 0;

	bc_layout_clear(&layout);
	return fits;
}

struct pairing {
	const struct bc_volume *volume; /* the header file or the backup */
	struct bc_volume *found; /* on the data device */
	struct bc_range data;
};

static int fail_pairing(const struct pairing *pairing, const char *why)
{
	return bc_fail(-EEXIST,
		       "%s %s, so %s may not be its header; check both, and " BC_HOW_TO_READ
		       ", or give {BCS_FORCE} to write to it",
		       pairing->found->device->path, why, pairing->volume->device->path);
}

static bool lies_in(struct bc_range data, uint64_t band_offset)
{
	return band_offset < data.offset + data.length && band_offset + BC_BAND_SIZE > data.offset;
}

static int check_no_band_in_data(const struct pairing *pairing)
{
	bool found = false;

	bc_for_each_band(band, pairing->found) {
		found |= band->class != BC_HEADER_ABSENT && lies_in(pairing->data, band->offset);
		for (unsigned int i = 0; band->class == BC_HEADER_VALID && i < BC_BANDS; i++)
			found |= lies_in(pairing->data, bc_band_offset(&band->header, i));
	}
	return found ? fail_pairing(pairing, "has a band where this header puts data") : 0;
}

/* Release 1.0.0 put data beside a host without a note, so there the data must show whose it is. */
static bool lives_beside_host(const struct pairing *pairing)
{
	const struct bc_volume *volume = pairing->volume;

	return !volume->header.backup && pairing->data.offset && !bc_volume_keeps_notes(volume) &&
	       bc_volume_key_fits(volume, pairing->found->device);
}

static int check_no_signature(const struct pairing *pairing)
{
	const struct bc_header *header = &pairing->volume->header;
	struct bc_signature signature;
	/* An attached volume starts with its device, so not even a partition table can lie before it. */
	int err = header->backup ? bc_content_at_risk(pairing->found->device, 0, &signature) :
				   bc_volume_find_host(pairing->found, pairing->data, &signature);

	if (err)
		return bc_fail(
			-EEXIST,
			"%s; nothing shows that %s is its header, so writing needs {BCS_FORCE}",
			bc_error_message(), pairing->volume->device->path);
	if (header->integrity && !strcmp(signature.type, "DM_integrity"))
		return 0;
	if (!signature.type[0] || bc_volume_knows_host(pairing->volume, &signature))
		return 0;
	if (!lives_beside_host(pairing))
		return fail_pairing(pairing, bc_content_of(&signature).text);
	bc_warn("%s %s as well as the data of %s; make sure that the two do not overlap",
		pairing->found->device->path, bc_content_of(&signature).text,
		pairing->volume->device->path);
	return 0;
}

static int check_backup(const struct pairing *pairing)
{
	struct bc_volume *found = pairing->found;
	const char *why;
	int err;

	if (memcmp(found->header.volume_id, pairing->volume->header.volume_id, BC_ID_SIZE) != 0)
		return fail_pairing(pairing, "holds another volume");
	err = check_no_band_in_data(pairing) ?: bc_volume_check_unreused(found);
	if (!err)
		err = bc_volume_borrow_keys(found, pairing->volume) ?:
			      bc_volume_compare_keys(found, pairing->volume, &why);
	return err || !why ? err : fail_pairing(pairing, why);
}

static int check(const struct pairing *pairing)
{
	const struct bc_header *header = &pairing->volume->header;
	int err;

	if (bc_volume_later_band(pairing->found))
		return fail_pairing(pairing,
				    "has a band with a version or a feature of a later release");
	if (header->backup && pairing->found->reference)
		return check_backup(pairing);
	err = check_no_band_in_data(pairing);
	/* An adopted volume bears its own system's signature, which lib/foreign/wrong_device.c judges. */
	if (err || header->flags & BC_FLAG_ADOPTED)
		return err;
	return check_no_signature(pairing);
}

int bc_volume_check_pairing(const struct bc_volume *volume, struct bc_device *data, uint64_t size)
{
	struct pairing pairing = { volume, NULL, { volume->header.data_offset, size } };
	int err = bc_volume_new(&pairing.found, data, NULL) ?: bc_volume_survey(pairing.found);

	if (!err)
		err = check(&pairing);
	bc_volume_free(pairing.found);
	return err;
}
