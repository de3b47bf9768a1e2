/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef WORKLOAD_H
#define WORKLOAD_H

/*
 * In a context of its own, take new volumes through their lives, and use the LUKS volume NAME.luks.
 * Exits on a failure. @file_system may be NULL.
 */
void workload(const char *name, const char *file_system);

#endif
