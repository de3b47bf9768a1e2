/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef BC_TOKENS_DESCRIBE_H
#define BC_TOKENS_DESCRIBE_H

#include "lib/codec/token_record.h"

struct bc_token_words {
	char text[1024];
};

/* What a key needs: "tpm2 (PCRs 7, PIN) + passphrase". */
struct bc_token_words bc_token_describe(const struct bc_token_record *record);

#endif
