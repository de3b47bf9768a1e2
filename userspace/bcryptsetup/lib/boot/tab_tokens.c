// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/boot/tab_tokens.h"

#include "lib/boot/copy_files.h"
#include "lib/foreign/detect_luks.h"
#include "lib/volume/token_records.h"

bool bc_tab_may_be_ours(const struct bc_tab_entry *entry)
{
	for (int id = BC_TAB_LUKS; id <= BC_TAB_SWAP; id++)
		if (entry->options[id])
			return false;
	return !entry->options[BC_TAB_PKCS11_URI];
}

unsigned int bc_tab_tokens(const struct bc_tab_entry *entry)
{
	const char *header = entry->options[BC_TAB_HEADER];
	unsigned int enrolled, kinds = !!entry->options[BC_TAB_TPM2_DEVICE] << BC_FACTOR_TPM2 |
				       !!entry->options[BC_TAB_FIDO2_DEVICE] << BC_FACTOR_FIDO2;
	struct bc_copies copies = { 0 };
	struct bc_device *device;
	char path[PATH_MAX];

	if (!bc_tab_may_be_ours(entry))
		return 0;
	bc_tab_device_path(entry->device, path);
	if (!bc_copies_fetch(&copies, &header, entry->name, "header") &&
	    !bc_device_open(&device, header ?: path, BC_DEVICE_READ)) {
		if (bc_foreign_is_luks(device))
			kinds = 0;
		else if (!bc_volume_token_factors(device, &enrolled))
			kinds |= enrolled;
		bc_device_close(device);
	}
	bc_copies_drop(&copies);
	return kinds;
}
