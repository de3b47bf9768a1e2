/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Secrets from files and pipes, within @key's timeout. If the host allows it, a path of "-" is
 * standard input.
 */
#ifndef BC_KEYS_KEY_FILE_H
#define BC_KEYS_KEY_FILE_H

#include "lib/keys/key.h"

/*
 * The exact bytes: @size of them from @offset, or with a @size of 0 all, up to 8 MiB. Never empty.
 */
int bc_key_file_read(struct bcs_key *key, struct bc_secret *secret, const char *path,
		     uint64_t offset, uint64_t size);
/* The same for the key's own file. @size_setting, "{key_file_size}", is for the message. */
int bc_key_part_read(struct bcs_key *key, struct bc_secret *secret, const char *size_setting);
/* All that an open descriptor gives, called @name. */
int bc_key_stream_read(const struct bcs_key *key, struct bc_secret *secret, int fd,
		       const char *name);
/* The key's factor file, if it has one. A pipe is read only the first time. */
int bc_key_factor_read(struct bcs_key *key, struct bc_secret *factor);
/*
 * Up to @size bytes of its volume key file, and the rest too if they start a text. Always clear it.
 */
int bc_key_volume_text_read(struct bcs_key *key, struct bc_secret *text, size_t size);

/* The next line of standard input and no more, less its LF or CRLF. Always clear it. */
int bc_key_line_read(const struct bcs_key *key, struct bc_secret *line);
/* Fails if it is too long for a passphrase. */
int bc_key_line_check(const struct bc_secret *line);

#endif
