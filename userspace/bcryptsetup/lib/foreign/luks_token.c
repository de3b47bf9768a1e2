// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/foreign/luks_token.h"

#include <json.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "lib/foreign/libcryptsetup.h"
#include "lib/foreign/token_plugin.h"

/* From the text, since crypt_token_status() loads the plugin that the header names. */
static const char *type_of(const struct bc_luks *luks, int id)
{
	json_object *tokens = json_object_object_get(luks->metadata, "tokens");
	char key[16];

	bc_text_format(key, sizeof(key), "%d", id);
	return json_object_get_string(
		json_object_object_get(json_object_object_get(tokens, key), "type"));
}

size_t bc_tokens_list(const struct bc_luks *luks, struct bc_token tokens[BC_LUKS_TOKENS])
{
	size_t count = 0;

	for (int id = 0; id < BC_LUKS_TOKENS; id++) {
		struct bc_token token = { .id = id, .type = type_of(luks, id), .priority = -1 };

		if (!token.type)
			continue;
		for (int slot = 0; slot < BC_LUKS_SLOTS; slot++) {
			if (!luks->slots[slot] || crypt_token_is_assigned(luks->context, id, slot))
				continue;
			token.slots[slot] = true;
			token.priority = MAX(token.priority,
					     (int)crypt_keyslot_get_priority(luks->context, slot));
		}
		tokens[count++] = token;
	}
	return count;
}

static int explain(bool has_pin, int err)
{
	if (err == -ENOMEM)
		return bc_fail_memory();
	if (err == -ENOANO && !has_pin)
		return bc_fail(err, "it needs a PIN");
	if (err == -EAGAIN)
		return bc_fail(-ENOKEY, "its device is not there");
	/* systemd's plugins have more than one errno for a wrong PIN. */
	if (has_pin)
		return bc_fail(-EKEYREJECTED, "the PIN is wrong, or its device refuses");
	if (err == -EPERM)
		return bc_fail(-EKEYREJECTED, "its secret is missing or wrong");
	return bc_fail(-ENOKEY, "it gave no key (%s)", bc_cryptsetup_reason(err));
}

#ifdef CRYPT_KC_TYPE_TOKEN
static int open_by_keyring(const struct bc_luks *luks, const struct bc_token *token,
			   struct bc_secret *key, int *opened)
{
	struct crypt_keyslot_context *source = NULL;
	int err = bc_secret_init(key, luks->key_size);

	if (err)
		return err;
	bc_cryptsetup_listen();
	err = crypt_keyslot_context_init_by_token(luks->context, token->id, NULL, NULL, 0, NULL,
						  &source);
	/* With "any" slot, libcryptsetup returns only the data's key, and no unbound one. */
	if (!err)
		err = BC_SERIAL(crypt_volume_key_get_by_keyslot_context(
			luks->context, CRYPT_ANY_SLOT, (char *)key->data, &key->size, source));
	crypt_keyslot_context_free(source);
	if (err >= 0 && opened)
		*opened = err;
	if (err >= 0)
		return 0;
	bc_secret_clear(key);
	return explain(false, err);
}
#else
static int open_by_keyring(const struct bc_luks *luks, const struct bc_token *token,
			   struct bc_secret *key, int *opened)
{
	(void)luks, (void)token, (void)key, (void)opened;
	return bc_fail(-ENOKEY, "it needs a build with libcryptsetup 2.6 or later");
}
#endif

static int open_by_plugin(const struct bc_luks *luks, const struct bc_token *token,
			  const struct bc_secret *pin, struct bc_secret *key, int *opened)
{
	struct bc_secret passphrase = { 0 };
	int err;

	bc_cryptsetup_listen();
	err = bc_plugin_ask(luks, token, pin, &passphrase);
	if (err)
		return explain(pin, err);
	err = -EKEYREJECTED;
	for (int slot = 0; err == -EKEYREJECTED && slot < BC_LUKS_SLOTS; slot++)
		if (token->slots[slot])
			err = bc_luks_unlock(luks, &passphrase, slot, key, opened);
	bc_secret_clear(&passphrase);
	return err == -EKEYREJECTED ? explain(pin, -EPERM) : err;
}

int bc_token_unlock(const struct bc_luks *luks, const struct bc_token *token,
		    const struct bc_secret *pin, struct bc_secret *key, int *opened)
{
	crypt_token_info status = BC_SERIAL(crypt_token_status(luks->context, token->id, NULL));
	struct bc_luks_turn turn;
	int err;

	bc_debug("trying LUKS2 token %d", token->id);
	if (status == CRYPT_TOKEN_EXTERNAL)
		return open_by_plugin(luks, token, pin, key, opened);
	if (status != CRYPT_TOKEN_INTERNAL)
		return bc_fail(-ENOKEY, "no plugin for that type is installed");
	err = bc_luks_turn_begin(&turn, luks, token->slots) ?:
		      open_by_keyring(luks, token, key, opened);
	bc_luks_turn_end(&turn);
	return err;
}
