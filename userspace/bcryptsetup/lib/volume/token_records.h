/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The token records in a volume's lock sectors: format-spec/tokens.md. */
#ifndef BC_VOLUME_TOKEN_RECORDS_H
#define BC_VOLUME_TOKEN_RECORDS_H

#include "lib/volume/volume.h"

/* A key as its record describes it. Nothing here is authenticated. */
struct bc_token_key {
	struct bc_token_record record;
	struct bc_profile profile;
	unsigned int position, holders; /* where in a band it lies, and in how many */
	const uint8_t *bytes; /* in the first of them */
	uint64_t sequence; /* of that band */
};

/* Returns how many there are, at most BC_SLOTS. Free *@keys. */
int bc_volume_token_keys(const struct bc_volume *volume, struct bc_token_key **keys);
/*
 * As bc_volume_unlock(). But anyone can make a band that a token opens, which takes no secret of
 * the owner's, so most of the bands must agree.
 */
int bc_volume_unlock_by_token(struct bc_volume *volume, struct bc_credential *credential,
			      const struct bc_token_key *key, int slot);
/* A bit for each enum bc_factor that a token key on @device needs. It takes no key. */
int bc_volume_token_factors(struct bc_device *device, unsigned int *factors);

/* The authentic record of a slot of an unlocked volume. -EBADMSG if it has none that is valid. */
int bc_volume_token_record(const struct bc_volume *volume, int slot,
			   struct bc_token_record *record);
/* Puts @record beside that slot's lock, in ->locks. */
void bc_volume_place_token_record(struct bc_volume *volume, int slot,
				  const struct bc_token_record *record);

#endif
