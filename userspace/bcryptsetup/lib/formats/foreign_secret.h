/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Secrets by cryptsetup's rules, not ours: the exact bytes, which may be none. */
#ifndef BC_FORMATS_FOREIGN_SECRET_H
#define BC_FORMATS_FOREIGN_SECRET_H

#include "lib/formats/format.h"

/* From memory or @key_file, or if that is NULL from a person or a line of standard input. */
int bc_foreign_secret(struct bcs_key *key, struct bc_secret *secret, const char *key_file,
		      const char *name);

/*
 * Pass @try the secret that the key names, or else those that are typed or piped, until it gives
 * anything but -EKEYREJECTED or the tries are used up. It gets @header as it is.
 */
typedef int bc_foreign_try_fn(struct bc_source *source, const void *header,
			      const struct bc_secret *secret);
int bc_foreign_try_secrets(struct bc_source *source, bc_foreign_try_fn *try, const void *header);

#endif
