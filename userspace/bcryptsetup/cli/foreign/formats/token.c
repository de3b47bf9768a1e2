// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/foreign/formats/token.h"

#include <stdio.h>
#include <string.h>

#include "cli/boot/agent.h"
#include "cli/foreign/foreign.h"
#include "cli/foreign/formats/secret.h"
#include "cli/prompt.h"
#include "cli/verb.h"
#include "cli/volume/unlock.h"
#include "base/error.h"

/* A token allows few wrong PINs, so one is asked for only where the user has chosen a token. */
static bool is_requested(void)
{
	return opt_token_only.given || opt_token_id.given || opt_token_type.text;
}

static bool is_wanted(const struct bc_token *token)
{
	if (opt_key_slot.given &&
	    (opt_key_slot.number >= BC_LUKS_SLOTS || !token->slots[opt_key_slot.number]))
		return false;
	/* It only marks the slot of a key that is typed, and no plugin for it exists. */
	if (!strcmp(token->type, "systemd-recovery"))
		return false;
	if (opt_token_type.text && strcmp(opt_token_type.text, token->type) != 0)
		return false;
	if (opt_token_id.given)
		return token->id == (int)opt_token_id.number && token->priority >= 0;
	return token->priority > 0;
}

/* Those of the preferred key slots come first. */
static size_t choose(const struct bc_luks *luks, struct bc_token chosen[BC_LUKS_TOKENS])
{
	struct bc_token all[BC_LUKS_TOKENS];
	size_t count = 0, total = bc_tokens_list(luks, all);

	for (int priority = 2; priority >= 0; priority--)
		for (size_t i = 0; i < total; i++)
			if (all[i].priority == priority && is_wanted(&all[i]))
				chosen[count++] = all[i];
	return count;
}

static int read_pin(struct bc_secret *pin, const struct bc_token *token, const char *name)
{
	char prompt[BC_MESSAGE_MAX];
	int err;

	snprintf(prompt, sizeof(prompt), "PIN of token %d for %s: ", token->id, name);
	cli_agent_set_private(true);
	err = cli_prompt_secret(prompt, opt_timeout.number, pin);
	cli_agent_set_private(false);
	if (err == -ENODATA || (!err && !pin->size))
		return bc_fail(-ENOKEY, "it needs a PIN, and none was given");
	return err;
}

static int try_pins(const struct bc_luks *luks, const struct bc_token *token, const char *name,
		    struct bc_secret *key)
{
	unsigned int attempt = 0;
	int err;

	do {
		struct bc_secret pin = { 0 };

		err = read_pin(&pin, token, name) ?: bc_token_unlock(luks, token, &pin, key, NULL);
		bc_secret_clear(&pin);
	} while (err == -EKEYREJECTED && cli_secret_ask_again(err, ++attempt));
	return err;
}

static int try_token(const struct bc_luks *luks, const struct bc_token *token, const char *name,
		     struct bc_secret *key)
{
	int err = bc_token_unlock(luks, token, NULL, key, NULL);

	if (err == -ENOANO && is_requested())
		err = try_pins(luks, token, name, key);
	if (!err)
		return 0;
	return bc_fail(err, "%s: token %d (%.64s) does not unlock it: %s%s", name, token->id,
		       token->type, bc_error_message(),
		       err == -ENOANO ? ", which is asked for only if the token is chosen" : "");
}

/* The last failure, with a warning for each before it. A wrong secret outranks the others. */
static int try_each(const struct bc_luks *luks, const struct bc_token *tokens, size_t count,
		    const char *name, struct bc_secret *key)
{
	bool rejected = false;
	int err = -ENOKEY;

	if (!count)
		return bc_fail(
			err, "%s has no %stoken for a key slot; see `bcryptsetup dump`", name,
			opt_token_id.given || opt_token_type.text || opt_key_slot.given ? "such " :
											  "");
	for (size_t i = 0; err && i < count; i++) {
		if (i)
			bc_warn("%s", bc_error_message());
		err = try_token(luks, &tokens[i], name, key);
		rejected |= err == -EKEYREJECTED;
	}
	return err && rejected ? -EKEYREJECTED : err;
}

/* Words for why no token is tried, or NULL. */
static int find_excuse(const char **excuse)
{
	bool supplied = opt_key_file.given || opt_key_command.given || opt_volume_key_file.given;
	int err = supplied || cli_tokens_withheld ? 0 : cli_foreign_secret_is_piped(&supplied);

	*excuse = supplied ? "when a secret is supplied" : cli_tokens_withheld;
	return err;
}

int cli_tokens_try(const struct bc_luks *luks, const char *name, struct bc_secret *key)
{
	/* `attach` comes again for each passphrase. */
	static bool tried;
	struct bc_token tokens[BC_LUKS_TOKENS];
	size_t count = choose(luks, tokens);
	const char *excuse;
	int err;

	if (opt_token_only.given) {
		cli_options_warn(CLI_OPTIONS(&opt_keyfile_offset, &opt_keyfile_size),
				 "with --token-only");
		return try_each(luks, tokens, count, name, key);
	}
	if (tried || (!count && !is_requested()))
		return 0;
	err = find_excuse(&excuse);
	if (!err && excuse)
		cli_options_warn(CLI_OPTIONS(&opt_token_id, &opt_token_type), excuse);
	if (err || excuse)
		return err;
	tried = true;
	if (try_each(luks, tokens, count, name, key))
		bc_warn("%s", bc_error_message());
	return 0;
}
