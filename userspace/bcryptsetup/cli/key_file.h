/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keys from files and pipes. A path of "-" is standard input, and --timeout bounds any wait. */
#ifndef BC_CLI_KEY_FILE_H
#define BC_CLI_KEY_FILE_H

#include "cli/option.h"
#include "base/secure_memory.h"

/* The exact bytes: @size of them from @offset, or with a @size of 0 all, up to 8 MiB. Never empty. */
int cli_key_file_read(struct bc_secret *secret, const char *path, uint64_t offset, uint64_t size);
/* The same, with options that the messages can name. */
int cli_key_part_read(struct bc_secret *secret, const char *path, const struct cli_option *offset,
		      const struct cli_option *size);
/* All that an open descriptor gives, called @name. */
int cli_key_stream_read(struct bc_secret *secret, int fd, const char *name);

/* A whole file that may be wanted again: a pipe is read only the first time. */
int cli_factor_read(struct bc_secret *factor, const char *path);

/* Up to @size bytes, and the rest too if they start a text. Clear it after a failure too. */
int cli_volume_key_text_read(struct bc_secret *text, const char *path, size_t size);

#endif
