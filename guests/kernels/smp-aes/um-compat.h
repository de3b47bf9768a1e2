/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parts of arch/x86 that the newest kernel's AES and SHA-256 use, and arch/um does not have. */
#ifndef __ASSEMBLER__
#include <linux/module.h>
#include <linux/mod_devicetable.h>
#include <asm/cpufeature.h>
#include <asm/fpu/api.h>

#define _ASM_X86_CPU_DEVICE_ID
/* clang-format off */
#define X86_MATCH_FEATURE(bit, data) { .feature = (bit) }
/* clang-format on */
#define x86_match_cpu(table) boot_cpu_has((table)[0].feature)
#define cpu_has_xfeatures(mask, name) true
#endif
