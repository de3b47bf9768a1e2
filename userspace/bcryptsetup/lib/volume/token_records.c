// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/volume/token_records.h"

#include <stdlib.h>
#include <string.h>

#include "lib/volume/internal.h"

_Static_assert(BC_TOKEN_RECORD_AT == BC_LOCK_KEPT &&
		       BC_TOKEN_RECORD_AT + BC_TOKEN_RECORD_MAX == BC_SECOND_LOCK_AT,
	       "a record lies between the two locks");

/* The header that a sector with a record belongs to, or NULL. Its own band's may be lost. */
static const struct bc_header *header_of(const struct bc_volume *volume, const struct bc_band *band,
					 unsigned int position)
{
	const struct bc_header *header = bc_band_counts(band) ? &band->header : &volume->header;
	const uint8_t *lock = bc_band_lock(band, position);

	if (!(header->compatible & BC_COMPATIBLE_TOKENS) ||
	    !bc_token_record_size(lock + BC_TOKEN_RECORD_AT))
		return NULL;
	return bc_band_counts(band) || bc_lock_matches(lock, header->lock_digests[position]) ?
		       header :
		       NULL;
}

static bool holds(const struct bc_volume *volume, const struct bc_band *band,
		  const struct bc_token_key *key)
{
	const struct bc_header *header = header_of(volume, band, key->position);
	const uint8_t *bytes = bc_band_lock(band, key->position) + BC_TOKEN_RECORD_AT;

	return header && !memcmp(bytes, key->bytes, bc_token_record_size(bytes)) &&
	       !memcmp(&header->profiles[key->record.profile], &key->profile, sizeof(key->profile));
}

/* False if there is no valid record, or if an earlier band has the same. */
static bool read_key(const struct bc_volume *volume, const struct bc_band *band,
		     unsigned int position, struct bc_token_key *key)
{
	const struct bc_header *header = header_of(volume, band, position);

	key->bytes = bc_band_lock(band, position) + BC_TOKEN_RECORD_AT;
	if (!header || bc_token_record_decode(&key->record, key->bytes))
		return false;
	key->profile = header->profiles[key->record.profile];
	key->sequence = header->sequence;
	key->position = position;
	key->holders = 0;
	bc_for_each_band(other, volume)
		if (holds(volume, other, key) && !key->holders++ && other != band)
			return false;
	return key->profile.algorithm;
}

int bc_volume_token_keys(const struct bc_volume *volume, struct bc_token_key **keys)
{
	int count = 0;

	*keys = calloc(BC_SLOTS, sizeof(**keys));
	if (!*keys)
		return bc_fail_memory();
	/* Those that most bands hold come first, so that a forged band cannot crowd them out. */
	for (unsigned int holders = volume->band_count; holders; holders--)
		bc_for_each_band(band, volume)
			for (unsigned int at = 0; count < BC_SLOTS && at < BC_LOCKS; at++)
				count += read_key(volume, band, at, &(*keys)[count]) &&
					 (*keys)[count].holders == holders;
	return count;
}

static bool is_outvoted(const struct bc_volume *volume, const struct bc_token_key *key)
{
	int lead = 0;

	/* A band from before a re-encryption is not authentic, but it has the same record. */
	bc_for_each_band(band, volume)
		if (bc_band_has_keys(band))
			lead += band->authentic || holds(volume, band, key) ? 1 : -1;
	return lead <= 0;
}

int bc_volume_unlock_by_token(struct bc_volume *volume, struct bc_credential *credential,
			      const struct bc_token_key *key, int slot)
{
	const struct bc_band *reference = volume->reference;
	int err;

	credential->only_profile = key->profile;
	err = bc_volume_unlock(volume, credential, slot);
	if (err)
		return err;
	volume->keys->token = key->record;
	if (!is_outvoted(volume, key))
		return 0;
	bc_secret_free(volume->keys);
	volume->keys = NULL;
	bc_volume_refer_to(volume, reference);
	return bc_fail_as(BCS_WRONG_TOKEN,
			  "%s: key slot %u: too few of the bands know this token key, so it may be "
			  "forged; use a passphrase, and run {bcs_repair()}",
			  volume->device->path, key->record.slot);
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
