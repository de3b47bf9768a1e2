/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The man page and the completions, printed at build time from the verbs and options themselves. */
#ifndef BC_MANUAL_H
#define BC_MANUAL_H

#include "cli/verb.h"

/* The sections that describe the verbs, to be put between the page's head and its tail. */
void manual_print_man(void);
/* The tables that the fixed part of each script reads. */
void manual_print_bash(void);
void manual_print_zsh(void);

#endif
