/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef BC_BASE_CLOCK_H
#define BC_BASE_CLOCK_H

#include <time.h>

/* Seconds since some fixed moment. It never goes back. */
static inline double bc_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

#endif
