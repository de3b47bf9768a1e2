/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Units and small macros that every part uses. */
#ifndef BC_BASE_UTIL_H
#define BC_BASE_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h> /* MIN, MAX */

#define BC_SECTOR 512u /* the unit of table lines and IV offsets, whatever the sector size */
#define BC_KIB 1024ull
#define BC_MIB (1024 * BC_KIB)

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define ROUND_DOWN(value, unit) ((value) / (unit) * (unit))
#define ROUND_UP(value, unit) ROUND_DOWN(((value) + (unit)) - 1, unit)

#define BC_PRINTF(string, first) __attribute__((format(printf, string, first)))

#endif
