// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/boot/next_boot.h"

#include <unistd.h>

#include "lib/boot/crypt_name.h"

/* Of modprobe as the running system configures it. */
static const char *rule_obstacle(const struct bc_acceleration *state,
				 const struct bc_kernel *kernel)
{
	if (*state->lines.rival)
		return "modprobe has another `install`, `softdep` or `alias` line for dm-crypt";
	if (*state->lines.blacklist)
		return "dm-bcrypt is blacklisted";
	if (bc_kernel_obstacle(kernel))
		return bc_kernel_obstacle(kernel);
	/* Only the running kernel can be asked whether it takes the module. */
	if (kernel == state->kernels.running && access("/sys/module/dm_bcrypt", F_OK) &&
	    bc_crypt_name_prepare())
		return "the dm-bcrypt module does not load; `modprobe dm-bcrypt` says why";
	return NULL;
}

const char *bc_forecast_obstacle(const struct bc_acceleration *state,
				 const struct bc_kernel *kernel)
{
	const unsigned int both = BC_IMAGE_RULE | BC_IMAGE_MODULE;
	bool in_image = (kernel->facts & both) == both;
	const char *obstacle;

	if (kernel->facts & BC_KERNEL_BUILT_IN)
		return bc_kernel_obstacle(kernel);
	/* An image that is out of date has a rule and a module of its own. */
	if (in_image && (!*state->lines.rule || !(kernel->facts & BC_KERNEL_MODULE)))
		return NULL;
	if (!*state->lines.rule)
		return "switched off";
	obstacle = rule_obstacle(state, kernel);
	if (obstacle)
		return obstacle;
	if (kernel->facts & BC_IMAGE_UNREADABLE)
		return "its initramfs cannot be read";
	if (!in_image && (kernel->facts & BC_IMAGE_STOCK))
		return "its initramfs is out of date; run {bcs_accelerate(true)}";
	return NULL;
}

bool bc_forecast_is_ours_now(const struct bc_acceleration *state)
{
	const struct bc_kernel *running = state->kernels.running;

	if (bc_crypt_name_is_ours())
		return true;
	return !bc_crypt_name_is_stock() && *state->lines.rule && running &&
	       !rule_obstacle(state, running) && !access(BC_CRYPT_NAME_PARAMETER, F_OK);
}
