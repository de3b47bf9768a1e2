/* SPDX-License-Identifier: GPL-2.0-or-later */
/* BCS_LOCK_ON_SLEEP: which volumes may have it. system/sleep does the locking. */
#ifndef BC_OPS_LOCK_ON_SLEEP_H
#define BC_OPS_LOCK_ON_SLEEP_H

#include "lib/device/signature.h"
#include "lib/ops/call.h"

/* What can be refused before a passphrase is asked for. @directory is canonical, or NULL. */
int bc_sleep_check_request(const struct bc_request *request, const char *backend,
			   const char *directory);
/* Mark a volume that @request has just opened, unless its @content rules that out. */
int bc_sleep_arrange(const struct bc_request *request, const struct bc_mapping *mapping,
		     const struct bc_signature *content);

#endif
