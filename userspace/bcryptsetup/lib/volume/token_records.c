// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/volume/token_records.h"

#include <stdlib.h>
#include <string.h>

#include "lib/volume/internal.h"

_Static_assert(BC_TOKEN_RECORD_AT == BC_LOCK_KEPT &&
		       BC_TOKEN_RECORD_AT + BC_TOKEN_RECORD_MAX == BC_SECOND_LOCK_AT,
	       "a record lies between the two locks");

static bool is_known(const struct bc_token_key *keys, int count)
{
	const struct bc_token_key *new = &keys[count];

	for (int i = 0; i < count; i++)
		if (!memcmp(keys[i].bytes, new->bytes, bc_token_record_size(new->bytes)) &&
		    !memcmp(&keys[i].profile, &new->profile, sizeof(new->profile)))
			return true;
	return false;
}

static int add_keys(const struct bc_band *band, struct bc_token_key *keys, int count)
{
	if (!bc_band_counts(band) || !(band->header.compatible & BC_COMPATIBLE_TOKENS))
		return count;
	for (unsigned int position = 0; count < BC_SLOTS && position < BC_LOCKS; position++) {
		struct bc_token_key *key = &keys[count];
		const char *fault;

		key->bytes = bc_band_lock(band, position) + BC_TOKEN_RECORD_AT;
		if (!bc_token_record_size(key->bytes))
			continue;
		fault = bc_token_record_decode(&key->record, key->bytes);
		if (fault) {
			bc_debug("the token record at position %u is invalid: %s", position, fault);
			continue;
		}
		key->profile = band->header.profiles[key->record.profile];
		count += key->profile.algorithm && !is_known(keys, count);
	}
	return count;
}

int bc_volume_token_keys(const struct bc_volume *volume, struct bc_token_key **keys)
{
	int count;

	*keys = calloc(BC_SLOTS, sizeof(**keys));
	if (!*keys)
		return bc_fail_memory();
	/* The best band's come first, so that another cannot crowd them out. */
	count = add_keys(volume->reference, *keys, 0);
	bc_for_each_band(band, volume)
		if (band != volume->reference)
			count = add_keys(band, *keys, count);
	return count;
}

int bc_volume_token_factors(struct bc_device *device, unsigned int *factors)
{
	struct bc_token_key *keys = NULL;
	struct bc_volume *volume = NULL;
	int count = bc_volume_read(&volume, device, NULL) ?: bc_volume_token_keys(volume, &keys);

	*factors = 0;
	for (int i = 0; keys && i < count; i++)
		*factors |= keys[i].record.factors;
	free(keys);
	bc_volume_free(volume);
	return MIN(count, 0);
}

int bc_volume_token_record(const struct bc_volume *volume, int slot, struct bc_token_record *record)
{
	const uint8_t *lock =
		bc_volume_intact_lock(volume, volume->keys->sealed.slots[slot].position);
	const char *fault = lock ? bc_token_record_decode(record, lock + BC_TOKEN_RECORD_AT) :
				   "it is damaged in every band";

	if (fault)
		return bc_fail(-EBADMSG, "%s: the token record of key slot %d is unusable: %s",
			       volume->device->path, slot, fault);
	return 0;
}

void bc_volume_place_token_record(struct bc_volume *volume, int number,
				  const struct bc_token_record *record)
{
	const struct bc_slot *slot = &volume->keys->sealed.slots[number];
	struct bc_token_record placed = *record;

	placed.slot = (uint8_t)number;
	placed.profile = slot->profile;
	bc_token_record_encode(&placed,
			       bc_volume_lock(volume, slot->position) + BC_TOKEN_RECORD_AT);
}
