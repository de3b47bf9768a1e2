// SPDX-License-Identifier: GPL-2.0-or-later
/* What a volume is called, and whether a device is one. It takes no key. */
#include <uuid.h>

#include "base/text.h"
#include "lib/volume/internal.h"

int bc_uuid_parse(uint8_t uuid[BC_ID_SIZE], const char *text)
{
	if (!text)
		uuid_generate_random(uuid);
	else if (uuid_parse(text, uuid))
		return bc_fail(-EINVAL,
			       "\"%s\" is not a UUID; give one like "
			       "12345678-1234-1234-1234-123456789abc",
			       text);
	return 0;
}

void bc_uuid_text(char text[BC_UUID_TEXT_SIZE], const uint8_t uuid[BC_ID_SIZE])
{
	uuid_unparse_lower(uuid, text);
}

static int describe(const struct bc_volume *volume, struct bc_identity *identity)
{
	identity->class = bc_volume_best_class(volume);
	if (identity->class == BC_HEADER_ABSENT && volume->read_failed)
		return bc_fail_unreadable(volume);
	if (!volume->reference)
		return 0;
	identity->kind = volume->header.kind;
	identity->state = volume->header.state;
	identity->backup = volume->header.backup;
	identity->has_later_band = bc_volume_later_band(volume);
	identity->first_band_valid = bc_band_counts(volume->bands[0]);
	bc_uuid_text(identity->uuid, volume->header.uuid);
	bc_text_copy(identity->label, sizeof(identity->label), volume->header.label);
	/* One forged band must not make a volume with keys pass for disposable swap, or for erased. */
	bc_for_each_band(band, volume) {
		if (identity->kind == BC_KIND_SWAP && bc_band_counts(band))
			identity->kind = band->header.kind;
		if (bc_band_has_keys(band) && band->header.state == BC_STATE_LIVE &&
		    !bc_volume_partly_erased(volume))
			identity->state = BC_STATE_LIVE;
	}
	return 0;
}

/* As if the device had @size bytes, unless that is 0. */
static int identify(struct bc_device *device, uint64_t size, struct bc_identity *identity)
{
	struct bc_volume_access access = { .window.length = size };
	struct bc_volume *volume;
	int err = bc_volume_new(&volume, device, &access);

	*identity = (struct bc_identity){ 0 };
	if (!err)
		err = bc_volume_survey(volume) ?: describe(volume, identity);
	bc_volume_free(volume);
	return err;
}

int bc_volume_identify(struct bc_device *device, struct bc_identity *identity)
{
	return identify(device, 0, identity);
}

int bc_volume_identify_thoroughly(struct bc_device *device, struct bc_identity *identity)
{
	uint64_t offset;
	int err = identify(device, 0, identity);

	if (err || identity->class != BC_HEADER_ABSENT)
		return err;
	err = bc_volume_find_tail(device, &offset);
	if (err || !offset)
		return err;
	bc_warn("%s has a dm-bcrypt band in its middle, and none at its ends; "
		"{bcs_scan()} may restore that volume",
		device->path);
	/* That band is band 2 or band 3 of such a device, and either way it is examined. */
	return identify(device, MIN(offset + BC_BAND_PAIR, device->size), identity);
}
