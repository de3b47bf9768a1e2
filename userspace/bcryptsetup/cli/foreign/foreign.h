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

#define CLI_FOREIGN_OPTIONS                                                                    \
	&opt_type, &opt_volume_key_file, &opt_cipher, &opt_key_size, &opt_hash, &opt_offset,   \
		&opt_skip, &opt_size, &opt_sector_size, &opt_iv_large_sectors, &opt_veracrypt, \
		&opt_veracrypt_pim, &opt_tcrypt_hidden, &opt_tcrypt_backup

/* In both calls, @header is @data unless the header is detached. */
struct cli_foreign {
	const char *title;
	bool headerless; /* so nothing ties its key to a device */
	struct cli_option *const *options; /* those of its own that it heeds; ends with NULL */

	/* Asks for the secret. Clear @layout after a failure too. */
	int (*unlock)(struct bc_device *header, struct bc_device *data, struct bc_layout *layout);
	/* What it shows without a secret, or NULL if that is nothing. */
	int (*describe)(struct bc_device *header, struct bc_device *data, json_object *report);
};

extern const struct cli_foreign cli_luks, cli_tcrypt, cli_plain;

/* By --type, or else by what @header holds: NULL for our own. Refuses options that do not fit. */
int cli_foreign_choose(const struct cli_foreign **format, struct bc_device *header);

/* dump.c. Sets @done, unless the device called @name is for our own `dump` to show. */
int cli_foreign_dump(const char *name, bool *done);
void cli_foreign_describe(json_object *report, const struct bc_layout *layout, size_t key_size);

#endif
