// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/boot/measure.h"

#include <unistd.h>

#include "base/error.h"
#include "base/process.h"

bool bc_in_initramfs(void)
{
	return !access("/conf/bcryptsetup-volumes", F_OK);
}

bool bc_measure_is_on(void)
{
	return !access("/conf/bcryptsetup-tpm", F_OK);
}

void bc_measure_latecomer(void)
{
	if (bc_measure_is_on() && !access("/run/bcryptsetup-measured", F_OK) &&
	    bc_process_run((const char *[]){ BC_MEASURE_PROGRAM, "again", NULL }))
		bc_warn("%s", bc_error_message());
}
