/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Asking a token's plugin for the passphrase. libcryptsetup's only call that gives the volume key
 * asks twice, which with FIDO2 is two touches. It still chooses and loads the plugin.
 */
#ifndef BC_FOREIGN_TOKEN_PLUGIN_H
#define BC_FOREIGN_TOKEN_PLUGIN_H

#include "lib/foreign/luks_token.h"

/* For a token whose status is CRYPT_TOKEN_EXTERNAL. Fails as libcryptsetup would, with no message. */
int bc_plugin_ask(const struct bc_luks *luks, const struct bc_token *token,
		  const struct bc_secret *pin, struct bc_secret *passphrase);

#endif
