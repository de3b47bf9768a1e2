/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Recovery keys. One that is typed alone is tried as a passphrase is. */
#ifndef BC_KEYS_RECOVERY_H
#define BC_KEYS_RECOVERY_H

#include "lib/keys/kinds.h"

/* Try the recovery keys that lie among other @text, which as a whole has failed with @err. */
int bc_recovery_try_within(struct bc_unlocking *unlocking, struct bc_secret text, int err);

#endif
