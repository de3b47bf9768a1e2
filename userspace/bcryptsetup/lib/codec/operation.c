// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/codec/operation.h"

const struct bc_operation_words *bc_operation_words(enum bc_operation operation)
{
	static const struct bc_operation_words words[] = {
		[BC_ENCRYPT] = { "encrypt", "encrypting", "partly encrypted", "{bcs_encrypt()}" },
		[BC_REENCRYPT] = { "reencrypt", "re-encrypting", "partly re-encrypted",
				   "{bcs_reencrypt()}" },
		[BC_DECRYPT] = { "decrypt", "decrypting", "partly decrypted", "{bcs_decrypt()}" },
		[BC_TAKE_OVER] = { "convert-to-bcrypt", "converting", "partly converted from LUKS",
				   "{bcs_convert(bcrypt)}" },
		[BC_HAND_OVER] = { "convert-to-luks2", "converting", "partly converted to LUKS2",
				   "{bcs_convert(luks2)}" },
	};

	return &words[operation];
}
