/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Loading our kernel module. */
#ifndef BC_BACKENDS_DM_MODULE_H
#define BC_BACKENDS_DM_MODULE_H

/*
 * As `modprobe dm-bcrypt` would, with its options and `install` lines. Gives the kernel's errno,
 * -ENOENT if it is not installed, or -ECANCELED if an `install` line fails. The message is only
 * the cause.
 */
int bc_module_load(void);

#endif
