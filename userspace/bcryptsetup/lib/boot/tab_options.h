/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options of a line of bcrypttab. To add one, list it here, in tab_options.c, in lib/ops/boot/line.c and in bcrypttab(5). */
#ifndef BC_BOOT_TAB_OPTIONS_H
#define BC_BOOT_TAB_OPTIONS_H

#include "base/util.h"

enum bc_tab_option_id {
	BC_TAB_LUKS,
	BC_TAB_PLAIN,
	BC_TAB_TCRYPT,
	BC_TAB_BITLK,
	BC_TAB_FVAULT2,
	BC_TAB_SWAP,
	BC_TAB_CIPHER,
	BC_TAB_SIZE,
	BC_TAB_SECTOR_SIZE,
	BC_TAB_HASH,
	BC_TAB_OFFSET,
	BC_TAB_SKIP,
	BC_TAB_TCRYPT_HIDDEN,
	BC_TAB_TCRYPT_KEYFILE,
	BC_TAB_VERACRYPT_PIM,
	BC_TAB_HEADER,
	BC_TAB_KEY_SLOT,
	BC_TAB_KEYFILE_OFFSET,
	BC_TAB_KEYFILE_SIZE,
	BC_TAB_KEYFILE_TIMEOUT,
	BC_TAB_FACTOR_FILE,
	BC_TAB_KEY_COMMAND,
	BC_TAB_TPM2_DEVICE,
	BC_TAB_FIDO2_DEVICE,
	BC_TAB_PKCS11_URI,
	BC_TAB_TPM2_SIGNATURE,
	BC_TAB_TOKEN_TIMEOUT,
	BC_TAB_HEADLESS,
	BC_TAB_TRIES,
	BC_TAB_TIMEOUT,
	BC_TAB_DISCARD,
	BC_TAB_READONLY,
	BC_TAB_LOCK_ON_SLEEP,
	BC_TAB_NOAUTO,
	BC_TAB_NOFAIL,
	BC_TAB_NETDEV,
	BC_TAB_DEVICE_TIMEOUT,
	BC_TAB_INITRAMFS,
	BC_TAB_INITRAMFS_KEY,
	BC_TAB_OPTION_COUNT
};

enum bc_tab_value {
	BC_TAB_FLAG,
	BC_TAB_SWITCH, /* a flag that may be written with =yes or =no */
	BC_TAB_TEXT,
	BC_TAB_PATH,
	BC_TAB_FILE, /* a path, or FILE:DEVICE */
	BC_TAB_NUMBER,
	BC_TAB_DURATION,
};

/* What a line opens. */
enum bc_tab_kind {
	BC_TAB_FOR_HEADER = 1, /* a volume of ours, or LUKS */
	BC_TAB_FOR_PLAIN = 2,
	BC_TAB_FOR_TCRYPT = 4,
	BC_TAB_FOR_SWAP = 8,
	BC_TAB_FOR_DESKTOP = 16, /* BitLocker or FileVault 2 */
};

struct bc_tab_option {
	const char *name;
	enum bc_tab_value value;
	unsigned int kinds; /* the lines on which it means something */
	const char *alias;
	bool dispensable; /* a bad value is not worth a failed boot */
};

extern const struct bc_tab_option bc_tab_options[BC_TAB_OPTION_COUNT];

/* Its id, or -1. */
int bc_tab_option_find(const char *name);
/* Whether crypttab has it, and it asks for nothing that we do not do anyway. */
bool bc_tab_option_is_idle(const char *name);
/* For one of crypttab's that we lack and that a line cannot do without, what to do; else NULL. */
const char *bc_tab_option_lack(const char *name);
/* Words to follow the option's name if @value, NULL for none, does not suit it; else NULL. */
const char *bc_tab_option_fault(const struct bc_tab_option *option, const char *value);
/* Whether the @value of a BC_TAB_SWITCH turns it off. */
bool bc_tab_is_no(const char *value);

/* The same for a path, and for FILE[:DEVICE] less its device. */
const char *bc_tab_path_fault(const char *path);
const char *bc_tab_file_fault(const char *text);
/* The value of a number or duration that has passed the check; @otherwise for NULL. */
uint64_t bc_tab_number(const char *value, uint64_t otherwise);

#endif
