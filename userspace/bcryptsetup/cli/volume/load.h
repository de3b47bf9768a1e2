/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading a volume of ours, as the command line says. */
#ifndef BC_CLI_VOLUME_LOAD_H
#define BC_CLI_VOLUME_LOAD_H

#include "cli/option.h"
#include "lib/volume/volume.h"

extern struct cli_option opt_partition;

/* bc_volume_read(), heeding --force and --partition. */
int cli_volume_read(struct bc_volume **volume, struct bc_device *device);
/* The same for a verb that has its own @access. Only --force is added. */
int cli_volume_read_as(struct bc_volume **volume, struct bc_device *device,
		       struct bc_volume_access access);

/* Opens what holds the bands of @name: the --header file, or else the device itself. */
int cli_bands_open(struct bc_device **device, const char *name, enum bc_device_access access);

/* Both steps. A volume opened for writing has passed the checks that every change makes. */
int cli_volume_load(struct bc_volume **volume, const char *name, enum bc_device_access access);
/* Whether the unlocked @volume's --header may be given @size bytes of @data. */
int cli_volume_check_resized(const struct bc_volume *volume, struct bc_device *data, uint64_t size);
/* For a call that reads no key: warns of each option that would tell how to read one. */
void cli_warn_of_unused_key_options(void);
/* Frees the volume, closes its device, and returns @err. Takes NULL. */
int cli_volume_close(struct bc_volume *volume, int err);

#endif
