/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The command's options and verbs, in the place of the library's names for them in its messages. */
#ifndef BC_CLI_MESSAGE_TERMS_H
#define BC_CLI_MESSAGE_TERMS_H

/* The library's `term` callback, while @verb runs. */
const char *cli_term(const char *name, void *verb);
/* For a verb that makes a volume: its first key is given as others are when they unlock. */
extern const char *const cli_first_key_terms[][2];

#endif
