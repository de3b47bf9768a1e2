/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef BC_BASE_CLOCK_H
#define BC_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define BC_SECOND 1000000000ull /* in nanoseconds */

/* Seconds since some fixed moment. It never goes back. */
static inline double bc_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Nanoseconds since boot, system sleep included. Key timeouts go by this. */
static inline uint64_t bc_boot_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_BOOTTIME, &now);
	return now.tv_sec * BC_SECOND + now.tv_nsec;
}

#endif
