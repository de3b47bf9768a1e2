// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/ops/boot/line.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "lib/boot/systemd_unit.h"
#include "lib/boot/tab_device.h"
#include "lib/cipher/spec.h"
#include "lib/codec/registry.h"
#include "lib/foreign/luks_header.h"
#include "lib/foreign/plain_key.h"
#include "lib/foreign/tcrypt_unlock.h"

#define PLAIN_KEY_BITS 256

static uint64_t number_of(const struct bc_tab_entry *entry, int id)
{
	return bc_tab_number(entry->options[id], 0);
}

/* For LUKS2. Our own format tries whichever tokens its keys need. */
static const char *token_type(const struct bc_tab_entry *entry)
{
	return entry->options[BC_TAB_TPM2_DEVICE]  ? "systemd-tpm2" :
	       entry->options[BC_TAB_FIDO2_DEVICE] ? "systemd-fido2" :
	       entry->options[BC_TAB_PKCS11_URI]   ? "systemd-pkcs11" :
						     NULL;
}

static int check_numbers(const struct bc_tab_entry *entry)
{
	static const uint64_t limits[BC_TAB_OPTION_COUNT] = {
		[BC_TAB_OFFSET] = INT64_MAX / BC_SECTOR,
		[BC_TAB_SKIP] = INT64_MAX / BC_SECTOR,
		[BC_TAB_VERACRYPT_PIM] = BC_TCRYPT_PIM_MAX,
		[BC_TAB_KEY_SLOT] = BCS_SLOTS - 1,
		[BC_TAB_KEYFILE_OFFSET] = INT64_MAX,
		[BC_TAB_KEYFILE_SIZE] = BCS_KEY_FILE_MAX,
	};
	static const char sector_sizes[] = "512|1024|2048|4096";
	const char *const *options = entry->options;
	uint64_t bits = number_of(entry, BC_TAB_SIZE);

	if (bits % 8 || bits / 8 > BCS_VOLUME_KEY_MAX)
		return bc_fail(-EINVAL, "the option size takes a multiple of 8 up to %d, not %s",
			       8 * BCS_VOLUME_KEY_MAX, options[BC_TAB_SIZE]);
	if (options[BC_TAB_SECTOR_SIZE] &&
	    !bc_text_is_choice(sector_sizes, options[BC_TAB_SECTOR_SIZE]))
		return bc_fail(-EINVAL, "the option sector-size takes %s, not %s", sector_sizes,
			       options[BC_TAB_SECTOR_SIZE]);
	for (int id = 0; id < BC_TAB_OPTION_COUNT; id++)
		if (limits[id] && number_of(entry, id) > limits[id])
			return bc_fail(-EINVAL, "%s=%s is too large; the most is %" PRIu64,
				       bc_tab_options[id].name, options[id], limits[id]);
	return 0;
}

static const char *volume_type(const struct bc_tab_entry *entry)
{
	static const int types[] = { BC_TAB_LUKS, BC_TAB_PLAIN, BC_TAB_TCRYPT, BC_TAB_BITLK,
				     BC_TAB_FVAULT2 };

	for (size_t i = 0; !entry->options[BC_TAB_SWAP] && i < ARRAY_SIZE(types); i++)
		if (entry->options[types[i]])
			return bc_tab_options[types[i]].name;
	return NULL;
}

int bc_line_request(struct bc_line_request *line, const struct bc_tab_entry *entry)
{
	const char *const *options = entry->options;
	uint64_t tries = bc_tab_number(options[BC_TAB_TRIES], 3);

	*line = (struct bc_line_request){ .request.key = &line->key, .key.at_boot = true };
	line->key.headless = options[BC_TAB_HEADLESS];
	line->request.flags = (options[BC_TAB_DISCARD] ? BCS_ALLOW_DISCARDS : 0) |
			      (options[BC_TAB_READONLY] ? BCS_READ_ONLY : 0) |
			      (options[BC_TAB_LOCK_ON_SLEEP] ? BCS_LOCK_ON_SLEEP : 0);
	line->request.volume = (struct bcs_volume_params){
		.device = entry->device,
		.header = options[BC_TAB_HEADER],
		.type = volume_type(entry),
		.cipher = options[BC_TAB_CIPHER],
		.hash = options[BC_TAB_HASH],
		.key_bits = number_of(entry, BC_TAB_SIZE),
		.sector_size = number_of(entry, BC_TAB_SECTOR_SIZE),
		.offset = number_of(entry, BC_TAB_OFFSET) * BC_SECTOR,
		.skip = number_of(entry, BC_TAB_SKIP) * BC_SECTOR,
		.tcrypt_hidden = options[BC_TAB_TCRYPT_HIDDEN],
		.veracrypt_pim = number_of(entry, BC_TAB_VERACRYPT_PIM),
	};
	line->key.params = (struct bcs_key_params){
		.key_file_offset = number_of(entry, BC_TAB_KEYFILE_OFFSET),
		.key_file_size = number_of(entry, BC_TAB_KEYFILE_SIZE),
		.key_command = options[BC_TAB_KEY_COMMAND],
		.factor_file = options[BC_TAB_FACTOR_FILE],
		.more_key_files = entry->tcrypt_key_file_count ? line->key_files : NULL,
		.has_slot = options[BC_TAB_KEY_SLOT],
		.slot = number_of(entry, BC_TAB_KEY_SLOT),
		.tries = MIN(tries ?: UINT32_MAX, UINT32_MAX),
		.timeout = number_of(entry, BC_TAB_TIMEOUT),
		.token_type = token_type(entry),
		.tpm2_device = options[BC_TAB_TPM2_DEVICE],
		.tpm2_signature = options[BC_TAB_TPM2_SIGNATURE],
		.fido2_device = options[BC_TAB_FIDO2_DEVICE],
		.token_timeout = number_of(entry, BC_TAB_TOKEN_TIMEOUT),
	};
	for (size_t i = 0; i < entry->tcrypt_key_file_count; i++)
		line->key_files[i] = entry->tcrypt_key_files[i];
	return check_numbers(entry);
}

/*
 * The format's registry knows the usual ciphers on any machine. Others must be tried on this one.
 */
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
	int err = bc_plain_layout(&layout, entry->options[BC_TAB_CIPHER] ?: BCS_DEFAULT_CIPHER,
				  &device);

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
	const char *cipher = entry->options[BC_TAB_CIPHER] ?: BCS_DEFAULT_CIPHER;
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

int bc_line_check(const struct bc_tab_entry *entry)
{
	struct bc_unit_names names;
	int err = check_numbers(entry);

	if (!err)
		err = check_kind(entry) ?: bc_tab_check_sleep(entry);
	if (err)
		return err;
	return bc_unit_names(&names, entry);
}
