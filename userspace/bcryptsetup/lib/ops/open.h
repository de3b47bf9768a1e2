/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Opening a volume, for every call that does. */
#ifndef BC_OPS_OPEN_H
#define BC_OPS_OPEN_H

#include "lib/ops/unlock.h"
#include "lib/swap/swap.h"

int bc_open(struct bc_request *request, const struct bcs_open_params *params,
	    struct bc_mapping *mapping);
int bc_open_swap(const struct bc_request *request, const struct bcs_format_params *format,
		 const struct bcs_open_params *params, enum bc_swap_consent consent);
int bc_open_check_tuning(uint32_t tuning);

/* suspend.c. As bcs_suspend() and bcs_resume(). */
int bc_suspend(struct bc_mapping *mapping, bool force);
int bc_resume(struct bc_mapping *mapping, struct bc_request *request);

/* mappings.c. Unless @handle is NULL, it gets a new one for @mapping. */
int bc_mapping_handle(struct bcs_context *context, const struct bc_mapping *mapping,
		      struct bcs_mapping **handle);

#endif
