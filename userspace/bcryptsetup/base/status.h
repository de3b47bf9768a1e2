/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Between errno values and the library's statuses. */
#ifndef BC_BASE_STATUS_H
#define BC_BASE_STATUS_H

#include "base/error.h"

const char *bc_status_name(enum bcs_status status);
int bc_status_errno(enum bcs_status status);
/* The most exact status that fits its err. */
enum bcs_status bc_status_of(const struct bc_failure *failure);

#endif
