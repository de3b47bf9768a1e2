/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading what a system command prints. */
#ifndef BC_BOOT_COMMAND_H
#define BC_BOOT_COMMAND_H

/*
 * Run the shell's @command, and give each line of its output and its messages to @visit. If it
 * fails, the message is the last that it printed. It inherits our descriptors, and so our locks.
 */
int bc_command_read(const char *command, void (*visit)(char *line, void *context), void *context);

#endif
