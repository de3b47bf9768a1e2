// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/boot/tab_options.h"

#include <string.h>

#include "base/text.h"
#include "lib/boot/tab_paths.h"

#define HEADER BC_TAB_FOR_HEADER
#define PLAIN BC_TAB_FOR_PLAIN
#define TCRYPT BC_TAB_FOR_TCRYPT
#define SWAP BC_TAB_FOR_SWAP
#define DESKTOP BC_TAB_FOR_DESKTOP
#define KEYED (HEADER | PLAIN | TCRYPT | DESKTOP)
#define ALL (KEYED | SWAP)

const struct bc_tab_option bc_tab_options[BC_TAB_OPTION_COUNT] = {
	[BC_TAB_LUKS] = { "luks", BC_TAB_FLAG, .kinds = HEADER },
	[BC_TAB_PLAIN] = { "plain", BC_TAB_FLAG, .kinds = PLAIN | SWAP },
	[BC_TAB_TCRYPT] = { "tcrypt", BC_TAB_FLAG, TCRYPT, .alias = "tcrypt-veracrypt" },
	[BC_TAB_BITLK] = { "bitlk", BC_TAB_FLAG, .kinds = DESKTOP },
	[BC_TAB_FVAULT2] = { "fvault2", BC_TAB_FLAG, .kinds = DESKTOP },
	[BC_TAB_SWAP] = { "swap", BC_TAB_FLAG, .kinds = SWAP },
	[BC_TAB_CIPHER] = { "cipher", BC_TAB_TEXT, .kinds = PLAIN | SWAP },
	[BC_TAB_SIZE] = { "size", BC_TAB_NUMBER, .kinds = PLAIN | SWAP },
	[BC_TAB_SECTOR_SIZE] = { "sector-size", BC_TAB_NUMBER, .kinds = PLAIN | SWAP },
	[BC_TAB_HASH] = { "hash", BC_TAB_TEXT, .kinds = PLAIN },
	[BC_TAB_OFFSET] = { "offset", BC_TAB_NUMBER, .kinds = PLAIN },
	[BC_TAB_SKIP] = { "skip", BC_TAB_NUMBER, .kinds = PLAIN },
	[BC_TAB_TCRYPT_HIDDEN] = { "tcrypt-hidden", BC_TAB_FLAG, TCRYPT, .alias = "tcrypthidden" },
	[BC_TAB_TCRYPT_KEYFILE] = { "tcrypt-keyfile", BC_TAB_FILE, .kinds = TCRYPT },
	[BC_TAB_VERACRYPT_PIM] = { "veracrypt-pim", BC_TAB_NUMBER, .kinds = TCRYPT },
	[BC_TAB_HEADER] = { "header", BC_TAB_FILE, .kinds = HEADER | TCRYPT },
	[BC_TAB_KEY_SLOT] = { "key-slot", BC_TAB_NUMBER, HEADER, .alias = "keyslot" },
	[BC_TAB_KEYFILE_OFFSET] = { "keyfile-offset", BC_TAB_NUMBER, .kinds = KEYED },
	[BC_TAB_KEYFILE_SIZE] = { "keyfile-size", BC_TAB_NUMBER, .kinds = KEYED },
	[BC_TAB_KEYFILE_TIMEOUT] = { "keyfile-timeout", BC_TAB_DURATION, KEYED,
				     .dispensable = true },
	[BC_TAB_FACTOR_FILE] = { "factor-file", BC_TAB_FILE, .kinds = HEADER },
	[BC_TAB_KEY_COMMAND] = { "key-command", BC_TAB_PATH, .kinds = HEADER | DESKTOP },
	[BC_TAB_TPM2_DEVICE] = { "tpm2-device", BC_TAB_TEXT, .kinds = HEADER },
	[BC_TAB_FIDO2_DEVICE] = { "fido2-device", BC_TAB_TEXT, .kinds = HEADER },
	[BC_TAB_PKCS11_URI] = { "pkcs11-uri", BC_TAB_TEXT, .kinds = HEADER },
	[BC_TAB_TPM2_SIGNATURE] = { "tpm2-signature", BC_TAB_PATH, .kinds = HEADER },
	[BC_TAB_TOKEN_TIMEOUT] = { "token-timeout", BC_TAB_DURATION, HEADER, .dispensable = true },
	[BC_TAB_HEADLESS] = { "headless", BC_TAB_SWITCH, ALL, .dispensable = true },
	[BC_TAB_TRIES] = { "tries", BC_TAB_NUMBER, ALL, .dispensable = true },
	[BC_TAB_TIMEOUT] = { "timeout", BC_TAB_DURATION, ALL, .dispensable = true },
	[BC_TAB_DISCARD] = { "discard", BC_TAB_FLAG, ALL, .alias = "allow-discards" },
	[BC_TAB_READONLY] = { "readonly", BC_TAB_FLAG, KEYED, .alias = "read-only" },
	[BC_TAB_LOCK_ON_SLEEP] = { "lock-on-sleep", BC_TAB_FLAG, .kinds = ALL },
	[BC_TAB_NOAUTO] = { "noauto", BC_TAB_FLAG, .kinds = ALL },
	[BC_TAB_NOFAIL] = { "nofail", BC_TAB_FLAG, .kinds = ALL },
	[BC_TAB_NETDEV] = { "_netdev", BC_TAB_FLAG, .kinds = ALL },
	[BC_TAB_DEVICE_TIMEOUT] = { "x-systemd.device-timeout", BC_TAB_DURATION, ALL,
				    .dispensable = true },
	[BC_TAB_INITRAMFS] = { "initramfs", BC_TAB_FLAG, KEYED, .alias = "x-initrd.attach" },
	[BC_TAB_INITRAMFS_KEY] = { "initramfs-key", BC_TAB_FLAG, .kinds = KEYED },
};

int bc_tab_option_find(const char *name)
{
	for (int id = 0; id < BC_TAB_OPTION_COUNT; id++)
		if (!strcmp(name, bc_tab_options[id].name) ||
		    (bc_tab_options[id].alias && !strcmp(name, bc_tab_options[id].alias)))
			return id;
	return -1;
}

bool bc_tab_option_is_idle(const char *name)
{
	static const char *const idle[] = {
		"",
		"-",
		"none",
		"defaults",
		"auto",
		"fail",
		"loud",
		"quiet",
		"veracrypt",
		"same-cpu-crypt",
		"submit-from-crypt-cpus",
		"no-read-workqueue",
		"no-write-workqueue",
	};

	for (size_t i = 0; i < ARRAY_SIZE(idle); i++)
		if (!strcmp(name, idle[i]))
			return true;
	return false;
}

const char *bc_tab_option_lack(const char *name)
{
	static const char other_format[] = "keep this volume in /etc/crypttab";
	static const char *const lacking[][2] = {
		{ "loopaes", other_format },
		{ "tcrypt-system", other_format },
		{ "tmp", "no file system is made at boot, so use a tmpfs or /etc/crypttab" },
		{ "keyscript", "leave it out to be asked, or see key-command= in bcrypttab(5)" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(lacking); i++)
		if (!strcmp(name, lacking[i][0]))
			return lacking[i][1];
	return NULL;
}

const char *bc_tab_path_fault(const char *path)
{
	const char *last = strrchr(path, '/');

	if (path[0] != '/')
		return "is not an absolute path";
	/* systemd takes no dependency on such a path. */
	if (strstr(path, "//") || strstr(path, "/./") || strstr(path, "/../") ||
	    !strcmp(last, "/") || !strcmp(last, "/.") || !strcmp(last, "/.."))
		return "has an empty, \".\" or \"..\" part; write the path plainly";
	return NULL;
}

const char *bc_tab_file_fault(const char *text)
{
	struct bc_tab_place place;

	if (!bc_tab_place_parse(&place, text))
		return bc_tab_path_fault(text);
	/* On a device, a relative path starts at its top too. */
	if (!place.file[0] || place.file[strlen(place.file) - 1] == '/')
		return "names no file before its device";
	return NULL;
}

bool bc_tab_is_no(const char *value)
{
	return value && bc_text_is_choice("no|n|false|f|off|0", value);
}

const char *bc_tab_option_fault(const struct bc_tab_option *option, const char *value)
{
	uint64_t number;

	if (option->value == BC_TAB_FLAG)
		return value ? "takes no value" : NULL;
	if (option->value == BC_TAB_SWITCH)
		return !value || bc_tab_is_no(value) ||
				       bc_text_is_choice("yes|y|true|t|on|1", value) ?
			       NULL :
			       "takes yes or no";
	if (!value || !*value)
		return "needs a value";
	if (option->value == BC_TAB_PATH)
		return bc_tab_path_fault(value);
	if (option->value == BC_TAB_FILE && !strcmp(value, "/dev/null"))
		return "needs a file that holds something, not /dev/null";
	if (option->value == BC_TAB_FILE)
		return bc_tab_file_fault(value);
	if (option->value == BC_TAB_NUMBER && bc_parse_number(value, &number))
		return "takes a whole number";
	if (option->value == BC_TAB_DURATION && strcmp(value, "infinity") != 0 &&
	    (bc_parse_duration(value, &number) || number > INT32_MAX))
		return "takes seconds, or a time such as 2min";
	return NULL;
}

uint64_t bc_tab_number(const char *value, uint64_t otherwise)
{
	uint64_t number;

	if (!value)
		return otherwise;
	/* That leaves "infinity", for which 0 stands. */
	return bc_parse_duration(value, &number) ? 0 : number;
}
