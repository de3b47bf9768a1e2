/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading a volume of ours, as the command line says. */
#ifndef BC_CLI_VOLUME_LOAD_H
#define BC_CLI_VOLUME_LOAD_H

#include "cli/option.h"
#include "lib/volume/volume.h"

extern struct cli_option opt_partition;

/* bc_volume_read(), heeding --force and --partition. */
int cli_volume_read(struct bc_volume **volume, struct bc_device *device);

/* Opens what holds the bands of @name: the --header file, or else the device itself. */
int cli_bands_open(struct bc_device **device, const char *name, enum bc_device_access access);
/* Fails, pointing to cryptsetup, if @device is LUKS. */
int cli_refuse_luks(struct bc_device *device);

/* Both steps. A volume opened for writing has passed the checks that every change makes. */
int cli_volume_load(struct bc_volume **volume, const char *name, enum bc_device_access access);
/* Frees the volume, closes its device, and returns @err. Takes NULL. */
int cli_volume_close(struct bc_volume *volume, int err);

#endif
