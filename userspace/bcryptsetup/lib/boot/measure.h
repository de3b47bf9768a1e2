/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An initramfs of ours, and its measurement into the TPM. See system/initramfs/measure.in. */
#ifndef BC_BOOT_MEASURE_H
#define BC_BOOT_MEASURE_H

#include "base/util.h"

#define BC_MEASURE_PROGRAM "/sbin/bcryptsetup-measure"

bool bc_in_initramfs(void);
/* Whether this is an initramfs that measures its volumes. */
bool bc_measure_is_on(void);
/* After attaching a volume: if it came too late for the measurement, measure again. Only warns. */
void bc_measure_latecomer(void);

#endif
