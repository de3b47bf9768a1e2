/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The name of a volume's file on a stick. */
#ifndef BC_STICK_NAME_H
#define BC_STICK_NAME_H

/* Refuses @file if it exists, if the stick cannot hold its name, or if Windows could not open it. */
int bc_stick_name_check(const char *file);

#endif
