// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/terms.h"

#include <string.h>

#include "base/util.h"

/* What the library's messages name in braces, and the command's words for it. */
static const char *const terms[][2] = {
	{ "BCS_ALLOW_DISCARDS", "--allow-discards" },
	{ "BCS_FORCE", "--force" },
	{ "BCS_READ_ONLY", "--readonly" },

	{ "backend", "--backend" },
	{ "cipher", "--cipher" },
	{ "confirm", "confirmation" },
	{ "file_system", "--fs" },
	{ "hash", "--hash" },
	{ "header", "--header" },
	{ "iterations", "--pbkdf-force-iterations" },
	{ "key_bits", "--key-size" },
	{ "key_file", "--key-file" },
	{ "milliseconds", "--iter-time" },
	{ "offset", "--offset" },
	{ "partition_start", "--partition" },
	{ "pbkdf", "--pbkdf" },
	{ "size", "--size" },
	{ "skip", "--skip" },

	{ "bcs_accelerate()", "`bcryptsetup accelerate`" },
	{ "bcs_accelerate(false)", "`bcryptsetup accelerate off`" },
	{ "bcs_accelerate(true)", "`bcryptsetup accelerate on`" },
	{ "bcs_accelerate_status()", "`bcryptsetup accelerate status`" },
	{ "bcs_add_key(volume_key_file)", "`bcryptsetup add-key --volume-key-file`" },
	{ "bcs_backup()", "header-backup" },
	{ "bcs_check_tab()", "`bcryptsetup check-tab`" },
	{ "bcs_close(%s, BCS_DEFERRED)", "`bcryptsetup close --deferred %s`" },
	{ "bcs_close(%s, BCS_FORCE)", "`bcryptsetup close --force %s`" },
	{ "bcs_dump()", "`bcryptsetup dump`" },
	{ "bcs_dump(type tcrypt)", "`bcryptsetup dump --type tcrypt`" },
	{ "bcs_erase()", "`bcryptsetup erase`" },
	{ "bcs_export()", "`bcryptsetup export`" },
	{ "bcs_export(BCS_FORCE)", "`export --force`" },
	{ "bcs_export(header)", "`bcryptsetup export --header`" },
	{ "bcs_list()", "`bcryptsetup list`" },
	{ "bcs_list_keys()", "`bcryptsetup list-keys`" },
	{ "bcs_open()", "`open`" },
	{ "bcs_open(BCS_READ_ONLY)", "`open --readonly`" },
	{ "bcs_open(type bitlk)", "`bcryptsetup open --type bitlk`" },
	{ "bcs_open(type fvault2)", "`bcryptsetup open --type fvault2`" },
	{ "bcs_repair()", "`bcryptsetup repair`" },
	{ "bcs_repair(BCS_FORCE)", "`bcryptsetup repair --force`" },
	{ "bcs_restore()", "header-restore" },
	{ "bcs_restore(BCS_FORCE)", "`bcryptsetup header-restore --force`" },
	{ "bcs_resume()", "`resume`" },
	{ "bcs_resume(%s)", "`bcryptsetup resume %s`" },
	{ "bcs_scan()", "`bcryptsetup repair --scan`" },
	{ "bcs_serve()", "`serve`" },
	{ "bcs_swap()", "`bcryptsetup swap`" },
	{ "bcs_unmount()", "`umount`" },
};

const char *cli_term(const char *name, void *unused)
{
	(void)unused;
	for (size_t i = 0; i < ARRAY_SIZE(terms); i++)
		if (!strcmp(name, terms[i][0]))
			return terms[i][1];
	return NULL;
}
