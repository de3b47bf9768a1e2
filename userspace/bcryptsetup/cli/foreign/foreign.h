/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Other systems' formats. To add one, write its struct cli_foreign and name it in foreign.c. */
#ifndef BC_CLI_FOREIGN_FOREIGN_H
#define BC_CLI_FOREIGN_FOREIGN_H

#include "cli/option.h"
#include "cli/report.h"
#include "lib/cipher/layout.h"
#include "lib/device/device.h"

extern struct cli_option opt_hash, opt_skip, opt_iv_large_sectors;
extern struct cli_option opt_veracrypt, opt_veracrypt_pim, opt_tcrypt_hidden, opt_tcrypt_backup;
extern struct cli_option opt_token_only, opt_token_id, opt_token_type;

#define CLI_TOKEN_OPTIONS &opt_token_only, &opt_token_id, &opt_token_type

#define CLI_FOREIGN_OPTIONS                                                                    \
	&opt_type, &opt_volume_key_file, &opt_cipher, &opt_key_size, &opt_hash, &opt_offset,   \
		&opt_skip, &opt_size, &opt_sector_size, &opt_iv_large_sectors, &opt_veracrypt, \
		&opt_veracrypt_pim, &opt_tcrypt_hidden, &opt_tcrypt_backup, CLI_TOKEN_OPTIONS

struct cli_foreign_job {
	struct bc_device *header, *data; /* the same, unless the header is detached */
	bool may_delegate; /* the caller can use a layout that only libcryptsetup maps */
};

struct cli_foreign {
	const char *title;
	bool headerless; /* so nothing ties its key to a device */
	struct cli_option *const *options; /* those of its own that it heeds; ends with NULL */

	/*
	 * Asks for the secret, and passes the layout through cli_foreign_check_usable(), first if it
	 * can. Clear @layout after a failure too.
	 */
	int (*unlock)(const struct cli_foreign_job *job, struct bc_layout *layout);
	/* For `dump`; NULL to show the layout that ->unlock() gives. */
	int (*describe)(const struct cli_foreign_job *job, json_object *report);
};

extern const struct cli_foreign cli_luks, cli_tcrypt, cli_plain, cli_bitlk, cli_fvault2,
	cli_loopaes;

/* By --type, or else by what @header holds: NULL for our own. Refuses options that do not fit. */
int cli_foreign_choose(const struct cli_foreign **format, struct bc_device *header);

/* Returns @err, from reading @header as a @title volume. If it is something else, says what. */
int cli_foreign_blame_type(struct bc_device *header, const char *title, int err);

int cli_foreign_check_usable(const struct cli_foreign_job *job, const struct bc_layout *layout);

/* If set, tokens are tried only under --token-only. It says when: "with --test-passphrase". */
extern const char *cli_tokens_withheld;

/* dump.c. Sets @done, unless the device called @name is for our own `dump` to show. */
int cli_foreign_dump(const char *name, bool *done);
void cli_foreign_describe(json_object *report, const struct bc_layout *layout, size_t key_size);

#endif
