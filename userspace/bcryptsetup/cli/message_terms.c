// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/message_terms.h"

#include <string.h>

#include "cli/verb.h"

/* What the library's messages name in braces, and the command's words for it. */
static const char *const terms[][2] = {
	{ "BCS_ALLOW_DISCARDS", "--allow-discards" },
	{ "BCS_ASSUME_VOLUME_KEY", "--force at a terminal, without -q" },
	{ "BCS_DEFERRED", "--deferred" },
	{ "BCS_FORCE", "--force" },
	{ "BCS_PERSISTENT", "--persistent" },
	{ "BCS_READ_ONLY", "--readonly" },
	{ "BCS_SPARSE", "--sparse" },
	{ "BCS_UNIQUE_LABEL", "--if-missing" },
	{ "BCS_WIPE", "--wipe" },

	{ "backend", "--backend" },
	{ "cipher", "--cipher" },
	{ "factor_file", "--factor-file" },
	{ "fail_on_timeout", "--on-timeout fail" },
	{ "file_system", "--fs" },
	{ "hash", "--hash" },
	{ "header", "--header" },
	{ "idle_timeout", "--idle-timeout" },
	{ "integrity", "--integrity" },
	{ "iterations", "--pbkdf-force-iterations" },
	{ "iv_large_sectors", "--iv-large-sectors" },
	{ "key_bits", "--key-size" },
	{ "key_command", "--key-command" },
	{ "key_file", "--key-file" },
	{ "key_file_offset", "--keyfile-offset" },
	{ "key_file_size", "--keyfile-size" },
	{ "key_label", "--key-label" },
	{ "key_timeout", "--key-timeout" },
	{ "max_sleep", "--max-sleep" },
	{ "milliseconds", "--iter-time" },
	{ "more_key_files", "--key-file more than once" },
	{ "new_key.factor_file", "--new-factor-file" },
	{ "new_key.key_command", "--new-key-command" },
	{ "new_key.key_file", "--new-keyfile" },
	{ "new_key.key_file_offset", "--new-keyfile-offset" },
	{ "new_key.key_file_size", "--new-keyfile-size" },
	{ "offset", "--offset" },
	{ "partition_start", "--partition" },
	{ "pbkdf", "--pbkdf" },
	{ "sector_size", "--sector-size" },
	{ "share_files", "--share-file" },
	{ "size", "--size" },
	{ "skip", "--skip" },
	{ "slot", "--key-slot" },
	{ "tcrypt_backup", "--tcrypt-backup" },
	{ "tcrypt_hidden", "--tcrypt-hidden" },
	{ "timeout", "--timeout" },
	{ "timeout_hook", "--timeout-hook" },
	{ "token_id", "--token-id" },
	{ "token_only", "--token-only" },
	{ "token_type", "--token-type" },
	{ "tries", "--tries" },
	{ "type", "--type" },
	{ "uuid", "--uuid" },
	{ "veracrypt_pim", "--veracrypt-pim" },
	{ "volume_key_file", "--volume-key-file" },

	{ "bcs_accelerate()", "`bcryptsetup accelerate`" },
	{ "bcs_accelerate(false)", "`bcryptsetup accelerate off`" },
	{ "bcs_accelerate(true)", "`bcryptsetup accelerate on`" },
	{ "bcs_accelerate_status()", "`bcryptsetup accelerate status`" },
	{ "bcs_add_key(volume_key_file)", "`bcryptsetup add-key --volume-key-file`" },
	{ "bcs_adopt(type plain)", "`bcryptsetup adopt --type plain`" },
	{ "bcs_backup()", "header-backup" },
	{ "bcs_change_key()", "`bcryptsetup change-key`" },
	{ "bcs_check_tab()", "`bcryptsetup check-tab`" },
	{ "bcs_close(%s, BCS_DEFERRED)", "`bcryptsetup close --deferred %s`" },
	{ "bcs_close(%s, BCS_FORCE)", "`bcryptsetup close --force %s`" },
	{ "bcs_dump()", "`bcryptsetup dump`" },
	{ "bcs_dump(type tcrypt)", "`bcryptsetup dump --type tcrypt`" },
	{ "bcs_dump_volume_key()", "--dump-volume-key" },
	{ "bcs_erase()", "`bcryptsetup erase`" },
	{ "bcs_export()", "`bcryptsetup export`" },
	{ "bcs_export(BCS_FORCE)", "`export --force`" },
	{ "bcs_export(header)", "`bcryptsetup export --header`" },
	{ "bcs_format()", "format" },
	{ "bcs_list()", "`bcryptsetup list`" },
	{ "bcs_list_keys()", "`bcryptsetup list-keys`" },
	{ "bcs_open()", "`open`" },
	{ "bcs_open(BCS_READ_ONLY)", "`open --readonly`" },
	{ "bcs_open(type bitlk)", "`bcryptsetup open --type bitlk`" },
	{ "bcs_open(type fvault2)", "`bcryptsetup open --type fvault2`" },
	{ "bcs_remove_key()", "remove-key" },
	{ "bcs_repair()", "`bcryptsetup repair`" },
	{ "bcs_repair(BCS_FORCE)", "`bcryptsetup repair --force`" },
	{ "bcs_restore()", "header-restore" },
	{ "bcs_restore(BCS_FORCE)", "`bcryptsetup header-restore --force`" },
	{ "bcs_resume(%s)", "`bcryptsetup resume %s`" },
	{ "bcs_resume()", "`resume`" },
	{ "bcs_scan()", "`bcryptsetup repair --scan`" },
	{ "bcs_serve()", "`serve`" },
	{ "bcs_swap()", "`bcryptsetup swap`" },
	{ "bcs_test_key()", "--test-passphrase" },
	{ "bcs_unmount()", "`umount`" },
	{ NULL, NULL },
};

static const char *find(const char *const (*term)[2], const char *name)
{
	while (term && (*term)[0] && strcmp((*term)[0], name) != 0)
		term++;
	return term ? (*term)[1] : NULL;
}

const char *cli_term(const char *name, void *verb)
{
	return find(((const struct cli_verb *)verb)->terms, name) ?: find(terms, name);
}
