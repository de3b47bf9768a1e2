// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/formats/luks_tokens.h"

#include <stdio.h>
#include <string.h>

#include "lib/keys/ask.h"

/* A token allows few wrong PINs, so one is asked for only where the user has chosen a token. */
static bool is_requested(const struct bcs_key_params *key)
{
	return key->token_only || key->has_token_id || key->token_type;
}

static bool is_wanted(const struct bcs_key_params *key, const struct bc_token *token)
{
	if (key->has_slot && (key->slot >= BC_LUKS_SLOTS || !token->slots[key->slot]))
		return false;
	/* It only marks the slot of a key that is typed, and no plugin for it exists. */
	if (!strcmp(token->type, "systemd-recovery"))
		return false;
	if (key->token_type && strcmp(key->token_type, token->type) != 0)
		return false;
	if (key->has_token_id)
		return token->id == (int)key->token_id && token->priority >= 0;
	return token->priority > 0;
}

/* Those of the preferred key slots come first. */
static size_t choose(const struct bcs_key_params *key, const struct bc_luks *luks,
		     struct bc_token chosen[BC_LUKS_TOKENS])
{
	struct bc_token all[BC_LUKS_TOKENS];
	size_t count = 0, total = bc_tokens_list(luks, all);

	for (int priority = 2; priority >= 0; priority--)
		for (size_t i = 0; i < total; i++)
			if (all[i].priority == priority && is_wanted(key, &all[i]))
				chosen[count++] = all[i];
	return count;
}

static int try_pins(struct bc_source *source, const struct bc_luks *luks,
		    const struct bc_token *token)
{
	struct bcs_key *key = source->request->key;
	unsigned int used = 0;
	char what[32];
	int err;

	snprintf(what, sizeof(what), "PIN of token %d", token->id);
	/* At boot the tries are the passphrase's, and the token gets one. */
	do {
		struct bc_secret pin;

		err = bc_ask(key, BCS_ASK_PIN, what, source->data->path, &pin);
		if (err == -ENODATA || (!err && !pin.size))
			err = bc_fail(-ENOKEY, "it needs a PIN, and none was given");
		err = err ?: bc_token_unlock(luks, token, &pin, &source->layout.key, &source->slot);
		bc_secret_clear(&pin);
	} while (err == -EKEYREJECTED && !key->at_boot && bc_ask_again(key, err, &used));
	return err;
}

static int try_token(struct bc_source *source, const struct bc_luks *luks,
		     const struct bc_token *token)
{
	int err = bc_token_unlock(luks, token, NULL, &source->layout.key, &source->slot);

	if (err == -ENOANO && is_requested(&source->request->key->params))
		err = try_pins(source, luks, token);
	if (!err)
		return 0;
	return bc_fail(err, "%s: token %d (%.64s) does not unlock it: %s%s", source->data->path,
		       token->id, token->type, bc_error_message(),
		       err == -ENOANO ? ", which is asked for only if the token is chosen" : "");
}

/* The last failure, with a warning for each before it. A wrong secret outranks the others. */
static int try_each(struct bc_source *source, const struct bc_luks *luks,
		    const struct bc_token *tokens, size_t count)
{
	const struct bcs_key_params *key = &source->request->key->params;
	bool rejected = false;
	int err = -ENOKEY;

	if (!count)
		return bc_fail(err, "%s has no %stoken for a key slot; see {bcs_dump()}",
			       source->data->path,
			       key->has_token_id || key->token_type || key->has_slot ? "such " :
										       "");
	for (size_t i = 0; err && i < count; i++) {
		if (i)
			bc_warn("%s", bc_error_message());
		err = try_token(source, luks, &tokens[i]);
		rejected |= err == -EKEYREJECTED;
	}
	return err && rejected ? -EKEYREJECTED : err;
}

/* Words for why no token is tried, or NULL. */
static int find_excuse(const struct bc_source *source, const char **excuse)
{
	const struct bcs_key *key = source->request->key;
	bool supplied = bc_key_is_given(key);
	int err = supplied || source->tokens_withheld ? 0 : bc_ask_has_input(key, &supplied);

	*excuse = supplied ? "when a secret is supplied" : source->tokens_withheld;
	return err;
}

int bc_luks_try_tokens(struct bc_source *source, const struct bc_luks *luks)
{
	const struct bcs_key_params *key = &source->request->key->params;
	struct bc_token tokens[BC_LUKS_TOKENS];
	size_t count = choose(key, luks, tokens);
	const char *excuse;
	int err;

	if (key->token_only) {
		bc_ignore_setting(key->key_file_offset, "{key_file_offset}", "with {token_only}");
		bc_ignore_setting(key->key_file_size, "{key_file_size}", "with {token_only}");
		return try_each(source, luks, tokens, count);
	}
	if (!count && !is_requested(key))
		return 0;
	err = find_excuse(source, &excuse);
	if (!err && excuse) {
		bc_ignore_setting(key->has_token_id, "{token_id}", excuse);
		bc_ignore_setting(key->token_type && !source->request->key->at_boot, "{token_type}",
				  excuse);
	}
	if (!err && !excuse && try_each(source, luks, tokens, count))
		bc_warn("%s", bc_error_message());
	return err;
}
