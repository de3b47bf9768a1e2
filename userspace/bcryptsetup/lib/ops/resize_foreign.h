/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Resizing an open LUKS or plain volume, whose size is in no header: only the mapping changes. */
#ifndef BC_OPS_RESIZE_FOREIGN_H
#define BC_OPS_RESIZE_FOREIGN_H

#include "lib/ops/unlock.h"

/* To @size bytes, or with 0 to the device's end. */
int bc_resize_foreign(struct bc_request *request, const struct bc_mapping *mapping, uint64_t size);
/* Ask before cleartext of @from bytes on @name is cut to @to. */
int bc_confirm_shrink(const char *name, uint64_t from, uint64_t to, bool is_open);

#endif
