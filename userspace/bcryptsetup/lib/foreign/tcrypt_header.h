/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The header of TrueCrypt and VeraCrypt, once decrypted. No I/O. */
#ifndef BC_FOREIGN_TCRYPT_HEADER_H
#define BC_FOREIGN_TCRYPT_HEADER_H

#include "base/util.h"

#define BC_TCRYPT_SALT_SIZE 64
#define BC_TCRYPT_HEADER_SIZE 448 /* what follows the salt */
#define BC_TCRYPT_KEY_OFFSET 192
#define BC_TCRYPT_KEY_SIZE 64 /* for one cipher in XTS */

struct bc_tcrypt_header {
	bool veracrypt;
	bool old; /* from before TrueCrypt 6 */
	uint64_t offset, size; /* of the data, in bytes */
	const char *obstacle; /* what keeps us from mapping it, or NULL */
};

/* False if the magic or a checksum is wrong, as after decrypting under the wrong key. */
bool bc_tcrypt_header_parse(struct bc_tcrypt_header *header,
			    const uint8_t bytes[BC_TCRYPT_HEADER_SIZE]);

/* One step of CRC-32, without the inversions at the start and the end. */
uint32_t bc_tcrypt_crc_step(uint32_t state, uint8_t byte);

#endif
