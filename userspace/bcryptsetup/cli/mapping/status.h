/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef BC_CLI_MAPPING_STATUS_H
#define BC_CLI_MAPPING_STATUS_H

#include "lib/mapping/mapping.h"

/* The report of `status`. */
int cli_status_print(const struct bc_mapping *mapping);

#endif
