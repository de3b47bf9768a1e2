/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From a device's name to its cleartext's layout, whatever the format. Asks for the secret. */
#ifndef BC_CLI_SOURCE_H
#define BC_CLI_SOURCE_H

#include "cli/foreign/foreign.h"
#include "cli/option.h"
#include "cli/volume/unlock.h"
#include "lib/cipher/layout.h"
#include "lib/mapping/mapping.h"

#define CLI_SOURCE_OPTIONS \
	CLI_UNLOCK_OPTIONS, &opt_header, &opt_partition, &opt_force, CLI_FOREIGN_OPTIONS

enum cli_source_use {
	CLI_SOURCE_KEY, /* only the key is wanted, so the volume may be open meanwhile */
	CLI_SOURCE_READ, /* from here on, the device is claimed */
	CLI_SOURCE_READ_OVER, /* the same, where --force allows an output to be overwritten */
	CLI_SOURCE_WRITE,
	CLI_SOURCE_WRITE_IF_ABLE, /* warns and sets ->read_only where it is not */
};

struct cli_source {
	struct bc_device *device; /* holds the data */
	struct bc_layout layout;
	bool read_only;
	bool may_delegate;
};

/* Also stores --allow-discards if --persistent is given. Release it after a failure too. */
int cli_source_unlock(struct cli_source *source, const char *name, enum cli_source_use use);
/* The same for `open`, which can also use a layout that only libcryptsetup maps. */
int cli_source_unlock_to_map(struct cli_source *source, const char *name, enum cli_source_use use);
/* The key of a volume that is open, from the very device that it stands on. */
int cli_source_unlock_open(struct cli_source *source, const struct bc_mapping *mapping);
/* Returns @err, from reading the header of an open volume. If it found none, asks for --header. */
int cli_source_blame_header(const struct bc_mapping *mapping, int err);
void cli_source_release(struct cli_source *source);

extern struct cli_option opt_persistent;

#endif
