// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/keys/kinds.h"

#include <stdio.h>
#include <string.h>

#include "lib/crypto/key_search.h"
#include "lib/keys/key_file.h"
#include "lib/keys/recovery.h"
#include "lib/keys/tokens.h"

/* The first that fits is used. The last fits whatever the others leave. */
static const struct bc_key_methods *const kinds[] = {
	&bc_token_methods,    &bc_volume_key_methods, &bc_shares_methods,
	&bc_recovery_methods, &bc_command_methods,    &bc_passphrase_methods,
};

int bc_keys_try_credential(struct bc_unlocking *unlocking, const struct bc_token_key *token)
{
	const struct bcs_key_params *params = &unlocking->key->params;
	int slot = params->has_slot ? (int)params->slot : BC_ANY_SLOT;
	int err = token ? bc_volume_unlock_by_token(unlocking->volume, unlocking->credential, token,
						    slot) :
			  bc_volume_unlock(unlocking->volume, unlocking->credential, slot);

	if (err) {
		bc_secret_free(unlocking->credential);
		unlocking->credential = NULL;
	}
	return err;
}

int bc_keys_try_generated(struct bc_unlocking *unlocking, const uint8_t *secret)
{
	const struct bc_secret bytes = { (uint8_t *)secret, BC_GENERATED_SIZE };
	int err = bc_credential_new(&unlocking->credential, &bytes, BC_SECRET_GENERATED, NULL);

	if (err)
		return err;
	return bc_keys_try_credential(unlocking, NULL);
}

int bc_keys_try_secret(struct bc_unlocking *unlocking, const struct bc_secret *secret)
{
	const struct bc_secret *factor = unlocking->factor.size ? &unlocking->factor : NULL;
	int err = bc_credential_new(&unlocking->credential, secret, BC_SECRET_FILE, factor) ?:
			  bc_keys_try_credential(unlocking, NULL);

	return err && !factor && secret->size <= BC_SHEET_MAX ?
		       bc_recovery_try_within(unlocking, *secret, err) :
		       err;
}

void bc_keys_warn_of_bands(const struct bc_volume *volume)
{
	const char *advice = "; run {bcs_repair()}";
	unsigned int damaged = 0;
	char list[128] = "";

	for (unsigned int i = 0; i < BC_BANDS; i++) {
		enum bc_health health = bc_volume_health(volume, i, NULL);
		size_t used = strlen(list);

		damaged |= (unsigned int)(health == BC_BAND_DAMAGED) << i;
		if (health == BC_BAND_STALE || health == BC_BAND_DAMAGED)
			snprintf(list + used, sizeof(list) - used, "%sband %u is %s",
				 used ? ", " : "", i, bc_health_name(health));
	}
	/* A program that copies a file may give it its full length first. */
	if (damaged == (1u << 2 | 1u << 3))
		advice = "; if this is a copy, it may be incomplete, so make it again; otherwise "
			 "run {bcs_repair()}";
	/* To repair a partly erased volume would undo the erase. */
	if (*list)
		bc_warn("%s: %s%s", volume->device->path, list,
			volume->access.window.offset || bc_volume_partly_erased(volume) ?
				"" :
				bc_words_of(advice));
}

static int check_sources(const struct bcs_key *key)
{
	struct bcs_key rest = *key;

	/* A token key may need a passphrase or a key file too. */
	if (bc_key_has_secret(key))
		rest.params.token_only = false;
	return bc_key_check_one_source(&rest);
}

static int unlock_by_secret(struct bc_unlocking *unlocking)
{
	const struct bc_key_methods *const *kind = kinds;

	while (!(*kind)->is_offered || !(*kind)->is_offered(&unlocking->key->params))
		kind++;
	return (*kind)->unlock(unlocking);
}

int bc_keys_unlock(struct bc_unlocking *unlocking)
{
	int err = check_sources(unlocking->key) ?: bc_volume_check_keyed(unlocking->volume);

	if (!err)
		err = bc_key_factor_read(unlocking->key, &unlocking->factor) ?:
			      bc_tokens_unlock(unlocking, unlock_by_secret);
	bc_secret_clear(&unlocking->factor);
	bc_secret_clear(&unlocking->given);
	if (!err)
		bc_debug("%s: unlocked by key slot %d", unlocking->volume->device->path,
			 unlocking->volume->keys->slot);
	if (!err && !unlocking->no_warning)
		bc_keys_warn_of_bands(unlocking->volume);
	if (err || !unlocking->keep_credential) {
		bc_secret_free(unlocking->credential);
		unlocking->credential = NULL;
	}
	return err;
}

int bc_enrolment_make(struct bc_enrolment *enrolment, const char *name)
{
	const struct bc_key_methods *const *kind = kinds;

	while (!(*kind)->is_wanted || !(*kind)->is_wanted(enrolment))
		kind++;
	enrolment->name = name;
	return (*kind)->make(enrolment);
}
