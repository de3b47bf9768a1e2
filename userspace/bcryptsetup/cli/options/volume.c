// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/options/volume.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"

struct cli_option opt_header = {
	.name = "header",
	.kind = CLI_PATH,
	.value_name = "FILE",
	.help = "the header is in this file, apart from the data",
};

struct cli_option opt_backup_file = {
	.name = "header-backup-file",
	.kind = CLI_PATH,
	.value_name = "FILE",
	.help = "the backup",
};

struct cli_option opt_type = {
	.name = "type",
	.letter = 'M',
	.kind = CLI_TEXT,
	.value_name = "TYPE",
	.choices = "bcrypt|luks|luks1|luks2|tcrypt|plain|bitlk|fvault2|loopaes",
	.help = "the volume's format; `format` makes only bcrypt",
};

struct cli_option opt_partition = {
	.name = "partition",
	.kind = CLI_TEXT,
	.value_name = "START:LENGTH",
	.help = "read a lost partition, where repair --scan found it",
};

struct cli_option opt_label = {
	.name = "label",
	.kind = CLI_TEXT,
	.value_name = "TEXT",
	.help = "the volume's name, readable without a key; for add-key and change-key, the same "
		"as --key-label",
};

struct cli_option opt_uuid = {
	.name = "uuid",
	.kind = CLI_TEXT,
	.value_name = "UUID",
	.help = "use this UUID, not a random one",
};

struct cli_option opt_cipher = {
	.name = "cipher",
	.letter = 'c',
	.kind = CLI_TEXT,
	.value_name = "CIPHER",
	.help = "cipher, mode and IV method (default " BCS_DEFAULT_CIPHER ")",
};

struct cli_option opt_key_size = {
	.name = "key-size",
	.letter = 's',
	.kind = CLI_NUMBER,
	.value_name = "BITS",
	.max = 4096,
	.step = 8,
	.help = "size of the volume key",
};

struct cli_option opt_sector_size = {
	.name = "sector-size",
	.kind = CLI_NUMBER,
	.value_name = "BYTES",
	.choices = "512|1024|2048|4096",
	.help = "how much is encrypted as one unit (default 512)",
};

struct cli_option opt_size = {
	.name = "size",
	.letter = 'b',
	.kind = CLI_SIZE,
	.value_name = "SIZE",
	.min = BC_SECTOR,
	.help = "size of the cleartext: 512-byte sectors, or with K, M, G or T, as in 1.5G",
};

struct cli_option opt_offset = {
	.name = "offset",
	.letter = 'o',
	.kind = CLI_SIZE,
	.value_name = "SIZE",
	.help = "where the data starts on the device",
};

struct cli_option opt_hash = {
	.name = "hash",
	.letter = 'h',
	.kind = CLI_TEXT,
	.value_name = "HASH",
	.help = "plain, loopaes: turns the passphrase into the key; tcrypt: try only this one",
};

struct cli_option opt_skip = {
	.name = "skip",
	.letter = 'p',
	.kind = CLI_SIZE,
	.value_name = "SIZE",
	.help = "plain, loopaes: the first sector's number in its IV",
};

struct cli_option opt_iv_large_sectors = {
	.name = "iv-large-sectors",
	.help = "plain: IVs count sectors of --sector-size, not of 512 bytes",
};

struct cli_option opt_veracrypt = {
	.name = "veracrypt",
	.help = "tcrypt: try VeraCrypt too, as is always done",
};

struct cli_option opt_veracrypt_pim = {
	.name = "veracrypt-pim",
	.kind = CLI_NUMBER,
	.value_name = "PIM",
	.max = UINT32_MAX,
	.help = "tcrypt: VeraCrypt's personal iterations multiplier",
};

struct cli_option opt_tcrypt_hidden = {
	.name = "tcrypt-hidden",
	.help = "tcrypt: the hidden volume, not the outer one",
};

struct cli_option opt_tcrypt_backup = {
	.name = "tcrypt-backup",
	.help = "tcrypt: use the backup header at the device's end",
};

struct cli_option opt_force = {
	.name = "force",
	.help = "go on where a safety check would stop the command",
};

struct cli_option opt_readonly = {
	.name = "readonly",
	.letter = 'r',
	.help = "allow no writes",
};

struct cli_option opt_allow_discards = {
	.name = "allow-discards",
	.help = "pass discards down, which shows what space is unused",
};

struct cli_option opt_persistent = {
	.name = "persistent",
	.help = "store in the header whether --allow-discards is given",
};

struct cli_option opt_sparse = {
	.name = "sparse",
	.help = "do not fill a file's new space, which then shows how much is used",
};

int cli_volume_params(struct bcs_volume_params *params, const char *device)
{
	bool loopaes = opt_type.given && !strcmp(opt_type.text, "loopaes");

	*params = (struct bcs_volume_params){
		.struct_size = sizeof(*params),
		.device = device,
		.header = opt_header.text,
		.type = opt_type.text,
		.cipher = opt_cipher.text,
		.hash = opt_hash.text,
		.key_bits = opt_key_size.number,
		.sector_size = opt_sector_size.number,
		.offset = opt_offset.number,
		.size = opt_size.number,
		/* cryptsetup's default for loop-AES. */
		.skip = loopaes && !opt_skip.given ? opt_offset.number : opt_skip.number,
		.iv_large_sectors = opt_iv_large_sectors.given,
		.tcrypt_hidden = opt_tcrypt_hidden.given,
		.tcrypt_backup = opt_tcrypt_backup.given,
		.veracrypt_pim = opt_veracrypt_pim.number,
	};
	if (opt_partition.given &&
	    (bc_parse_pair(opt_partition.text, ':', bc_parse_size, &params->partition_start,
			   &params->partition_size) ||
	     !params->partition_size))
		return bc_fail(-EINVAL,
			       "--partition takes START:LENGTH in sectors, as `repair --scan` "
			       "prints it, not \"%s\"",
			       opt_partition.text);
	/* `resume` names no device, and knows the type of what is open. */
	if (device && strcmp(opt_type.text ?: "", "tcrypt") != 0)
		return cli_options_refuse(CLI_OPTIONS(&opt_veracrypt), "without --type tcrypt");
	return 0;
}

struct bcs_format_params cli_format_params(void)
{
	struct cli_option *const *used =
		CLI_OPTIONS(&opt_size, &opt_offset, &opt_cipher, &opt_key_size, &opt_sector_size);
	const struct bcs_format_params params = {
		.struct_size = sizeof(params),
		.size = opt_size.number,
		.offset = opt_offset.number,
		.label = opt_label.text,
		.uuid = opt_uuid.text,
		.cipher = opt_cipher.text,
		.key_bits = opt_key_size.number,
		.sector_size = opt_sector_size.number,
	};

	while (*used)
		cli_option_forget(*used++);
	return params;
}

unsigned int cli_flags(void)
{
	return (opt_force.given ? BCS_FORCE : 0) | (opt_readonly.given ? BCS_READ_ONLY : 0) |
	       (opt_allow_discards.given ? BCS_ALLOW_DISCARDS : 0) |
	       (opt_persistent.given ? BCS_PERSISTENT : 0) | (opt_sparse.given ? BCS_SPARSE : 0);
}
