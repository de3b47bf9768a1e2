// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/boot/line.h"

#include <inttypes.h>
#include <string.h>

#include "cli/mapping/open.h"
#include "cli/mapping/verbs.h"
#include "base/error.h"
#include "lib/boot/systemd_unit.h"
#include "lib/cipher/spec.h"
#include "lib/foreign/luks_header.h"
#include "lib/foreign/plain_key.h"
#include "lib/codec/registry.h"

#define PLAIN_KEY_BITS 256

/* In the table's words: the verb's own message would name an option that the user never wrote. */
static int fail_value(const char *name, const char *value, const struct cli_option *option)
{
	uint64_t most = (option->max ?: INT64_MAX) / (option->kind == CLI_SIZE ? BC_SECTOR : 1);

	if (option->choices)
		return bc_fail(-EINVAL, "the option %s takes %s, not %s", name, option->choices,
			       value);
	if (option->step)
		return bc_fail(-EINVAL,
			       "the option %s takes a multiple of %" PRIu64 " up to %" PRIu64
			       ", not %s",
			       name, option->step, most, value);
	return bc_fail(-EINVAL, "%s=%s is too large; the most is %" PRIu64, name, value, most);
}

/* With @trial, only on a copy of the option, so that the next line finds it unset. */
static int pass_option(const struct bc_tab_entry *entry, int id, bool trial)
{
	const struct cli_verb *verb = entry->options[BC_TAB_SWAP] ? &verb_swap : &verb_open;
	const struct bc_tab_option *ours = &bc_tab_options[id];

	for (struct cli_option *const *option = verb->options; *option; option++) {
		struct cli_option copy = **option;

		if (strcmp(copy.name, ours->passed_as) != 0)
			continue;
		if (cli_option_set(trial ? &copy : *option, entry->options[id]))
			return fail_value(ours->name, entry->options[id], &copy);
		return 0;
	}
	return bc_fail(-EINVAL, "%s does not take --%s", verb->name, ours->passed_as);
}

static int pass_options(const struct bc_tab_entry *entry, bool trial)
{
	int err = 0;

	for (int id = 0; !err && id < BC_TAB_OPTION_COUNT; id++)
		if (entry->options[id] && bc_tab_options[id].passed_as)
			err = pass_option(entry, id, trial);
	return err;
}

static const char *token_type(const struct bc_tab_entry *entry)
{
	return entry->options[BC_TAB_TPM2_DEVICE]  ? "systemd-tpm2" :
	       entry->options[BC_TAB_FIDO2_DEVICE] ? "systemd-fido2" :
	       entry->options[BC_TAB_PKCS11_URI]   ? "systemd-pkcs11" :
						     NULL;
}

int cli_line_apply(const struct bc_tab_entry *entry)
{
	static const int types[] = { BC_TAB_LUKS, BC_TAB_PLAIN, BC_TAB_TCRYPT, BC_TAB_BITLK,
				     BC_TAB_FVAULT2 };
	int err = pass_options(entry, false);

	/* Not as given: a volume of ours, which has no such token, must still open by its passphrase. */
	opt_token_type.text = token_type(entry);
	for (size_t i = 0; !err && !entry->options[BC_TAB_SWAP] && i < ARRAY_SIZE(types); i++)
		if (entry->options[types[i]])
			err = cli_option_set(&opt_type, bc_tab_options[types[i]].name);
	for (size_t i = 0; !err && i < entry->tcrypt_key_file_count; i++)
		err = cli_option_set(&opt_key_file, entry->tcrypt_key_files[i]);
	return err;
}

static uint64_t number_of(const struct bc_tab_entry *entry, int id)
{
	return bc_tab_number(entry->options[id], 0);
}

/* The format's registry knows the usual ciphers on any machine. Others must be tried on this one. */
static int check_plain_cipher(const char *cipher, size_t key_size)
{
	struct bc_suite suite;

	if (!bc_suite_parse(&suite, cipher, 0) && bc_suite_parse(&suite, cipher, key_size))
		return bc_fail(-EINVAL,
			       "%s takes no key of %zu bits; give the volume's size=", cipher,
			       key_size * 8);
	if (!bc_suite_parse(&suite, cipher, key_size) ||
	    !bc_cipher_check_userspace(cipher, key_size) ||
	    !bc_cipher_check_kernel(cipher, key_size))
		return 0;
	return bc_fail(-EINVAL, "cipher=%s: %s; check its spelling, and size=", cipher,
		       bc_error_message());
}

/* The steps of opening it, on a device of the largest size and with any passphrase. */
static int check_plain(const struct bc_tab_entry *entry)
{
	const char *hash = entry->options[BC_TAB_HASH];
	const struct bc_device device = { .path = (char *)entry->device, .size = INT64_MAX };
	const struct bc_secret passphrase = { (uint8_t[]){ 'x' }, 1 };
	size_t key_size = (number_of(entry, BC_TAB_SIZE) ?: PLAIN_KEY_BITS) / 8;
	struct bc_layout layout = {
		.sector_size = (uint32_t)number_of(entry, BC_TAB_SECTOR_SIZE) ?: BC_SECTOR,
		.offset = number_of(entry, BC_TAB_OFFSET) * BC_SECTOR,
	};
	int err =
		bc_plain_layout(&layout, entry->options[BC_TAB_CIPHER] ?: opt_cipher.text, &device);

	if (!err)
		err = check_plain_cipher(layout.cipher, key_size);
	if (!err && number_of(entry, BC_TAB_SKIP) % (layout.sector_size / BC_SECTOR))
		err = bc_fail(-EINVAL,
			      "skip= must be whole sectors of %u bytes; give a multiple of %u",
			      layout.sector_size, layout.sector_size / BC_SECTOR);
	if (!err && hash && strcmp(hash, "plain") != 0 &&
	    bc_plain_key(&layout.key, key_size, &passphrase, hash))
		err = bc_fail(-EINVAL, "hash=%s gives no key; give one such as sha256 or ripemd160",
			      hash);
	bc_layout_clear(&layout);
	return err;
}

static int check_swap(const struct bc_tab_entry *entry)
{
	const char *cipher = entry->options[BC_TAB_CIPHER] ?: opt_cipher.text;
	struct bc_suite suite;
	const char *fault = bc_suite_parse(&suite, cipher, number_of(entry, BC_TAB_SIZE) / 8);

	return fault ? bc_fail(-EINVAL, "cannot swap with %s: %s; check cipher= and size=", cipher,
			       fault) :
		       0;
}

static int check_kind(const struct bc_tab_entry *entry)
{
	if (entry->options[BC_TAB_SWAP])
		return check_swap(entry);
	if (entry->options[BC_TAB_PLAIN])
		return check_plain(entry);
	if (entry->options[BC_TAB_LUKS] && number_of(entry, BC_TAB_KEY_SLOT) >= BC_LUKS_SLOTS)
		return bc_fail(-EINVAL, "key-slot=%s: LUKS has only the slots 0 to %d",
			       entry->options[BC_TAB_KEY_SLOT], BC_LUKS_SLOTS - 1);
	return 0;
}

int cli_line_check(const struct bc_tab_entry *entry)
{
	struct bc_unit_names names;

	return pass_options(entry, true) ?: check_kind(entry) ?: bc_unit_names(&names, entry);
}
