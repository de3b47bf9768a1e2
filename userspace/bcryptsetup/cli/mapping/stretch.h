/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `resize` for an open LUKS or plain volume, whose size is in no header: only the mapping changes. */
#ifndef BC_CLI_MAPPING_STRETCH_H
#define BC_CLI_MAPPING_STRETCH_H

#include "lib/mapping/mapping.h"

/* To @size bytes, or with 0 to the device's end. */
int cli_stretch(const struct bc_mapping *mapping, uint64_t size);

/* Ask before cleartext of @from bytes on @name is cut to @to. */
int cli_confirm_shrink(const char *name, uint64_t from, uint64_t to, bool is_open);

#endif
