/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Parts of a report that several verbs share. */
#ifndef BC_CLI_VOLUME_DESCRIBE_H
#define BC_CLI_VOLUME_DESCRIBE_H

#include "cli/report.h"
#include "lib/volume/volume.h"

void cli_describe_bands(json_object *report, const struct bc_volume *volume);
void cli_describe_profile(json_object *report, const struct bc_profile *profile);

#endif
