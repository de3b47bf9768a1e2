/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which module will serve dm-crypt's mappings. While the rule is there, these may load ours. */
#ifndef BC_BOOT_NEXT_BOOT_H
#define BC_BOOT_NEXT_BOOT_H

#include "lib/boot/accelerate.h"

/* Why dm-crypt will serve after a boot of @kernel, or NULL if ours will. For bc_words_of(). */
const char *bc_forecast_obstacle(const struct bc_acceleration *state,
				 const struct bc_kernel *kernel);
/* Whether our module would serve a mapping made now. */
bool bc_forecast_is_ours_now(const struct bc_acceleration *state);

#endif
