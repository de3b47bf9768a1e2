/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options that say which volume is meant, and the flags of the library. */
#ifndef BC_CLI_OPTIONS_VOLUME_H
#define BC_CLI_OPTIONS_VOLUME_H

#include <bcryptsetup.h>

#include "cli/option.h"

extern struct cli_option opt_header, opt_backup_file, opt_type, opt_partition, opt_label, opt_uuid;
extern struct cli_option opt_cipher, opt_key_size, opt_sector_size, opt_size, opt_offset;
extern struct cli_option opt_hash, opt_skip, opt_iv_large_sectors;
extern struct cli_option opt_veracrypt, opt_veracrypt_pim, opt_tcrypt_hidden, opt_tcrypt_backup;
extern struct cli_option opt_force, opt_readonly, opt_allow_discards, opt_persistent, opt_sparse;

/* With the key's (key.h), what any format may need. */
#define CLI_FOREIGN_OPTIONS                                                                    \
	&opt_type, &opt_volume_key_file, &opt_cipher, &opt_key_size, &opt_hash, &opt_offset,   \
		&opt_skip, &opt_size, &opt_sector_size, &opt_iv_large_sectors, &opt_veracrypt, \
		&opt_veracrypt_pim, &opt_tcrypt_hidden, &opt_tcrypt_backup, &opt_token_id
#define CLI_SOURCE_OPTIONS \
	CLI_UNLOCK_OPTIONS, &opt_header, &opt_partition, &opt_force, CLI_FOREIGN_OPTIONS

int cli_volume_params(struct bcs_volume_params *params, const char *device);
/* For a verb that makes a volume. It uses these options up, so they describe no existing one. */
struct bcs_format_params cli_format_params(void);
/* Those that the options above ask for. */
unsigned int cli_flags(void);

#endif
