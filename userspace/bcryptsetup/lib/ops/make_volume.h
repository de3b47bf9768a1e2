/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Making a volume, for the operations that make more than that. */
#ifndef BC_OPS_MAKE_VOLUME_H
#define BC_OPS_MAKE_VOLUME_H

#include "lib/ops/call.h"

/* Work that goes with a volume in a new file. If a step fails, the file is removed. */
struct bc_companion {
	int (*check)(void *context, uint64_t file_size); /* before anything is asked */
	int (*write)(void *context); /* after that, and before the file is created */
	int (*finish)(void *context); /* once the volume is complete */
	void *context;
};

/* As bcs_format(). With a @companion, which may be NULL, it never opens a file that exists. */
int bc_make_volume(const struct bc_request *request, const struct bcs_format_params *params,
		   const struct bcs_enrol_params *enrol, const struct bc_companion *companion,
		   char **json);

#endif
