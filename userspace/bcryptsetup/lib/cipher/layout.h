/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where a volume's data lies and how it is encrypted: all that a back end needs of any format. */
#ifndef BC_CIPHER_LAYOUT_H
#define BC_CIPHER_LAYOUT_H

#include "base/secure_memory.h"
#include "lib/cipher/segments.h"
#include "lib/codec/operation.h"
#include "lib/device/device.h"

#define BC_CIPHER_TEXT_MAX 128
#define BC_SWAP_TYPE "swap"
/* Names the file in memory that holds an interrupted zone of a read-only volume. */
#define BC_ZONE_FILE "bcrypt-zone"

struct bc_layout;

/* A volume that is more than one cipher over one range is left to libcryptsetup to map. */
struct bc_delegate {
	char what[96]; /* for messages: "a BitLocker volume"; empty where we map it ourselves */
	/* Make the device @name over the block device @path, and its layers, whose names start alike. */
	int (*map)(const struct bc_layout *layout, const char *path, const char *name,
		   bool read_only);
	void *state;
	void (*release)(void *state);
};

struct bc_layout {
	const char *type; /* "swap", or one of the choices of --type */
	char uuid[40]; /* empty where the format has none */

	char cipher[BC_CIPHER_TEXT_MAX]; /* as in the table line: "aes-cbc-essiv:sha256" */
	struct bc_secret key;
	uint32_t sector_size; /* 512 to 4096 */
	uint64_t iv_offset; /* in 512-byte sectors */
	bool iv_large_sectors; /* IVs count whole sectors, not 512-byte ones */

	uint64_t offset; /* of the data on the device, in bytes */
	uint64_t size; /* of the cleartext, in bytes */
	bool allow_discards;
	unsigned int crypt_flags; /* see crypt_flags.h */

	/* With an algorithm, dm-integrity fills @area_size bytes from @offset, and holds the data. */
	struct {
		char algorithm[32]; /* "hmac-sha256", or empty */
		struct bc_secret key, journal_key;
		uint64_t area_size;
	} integrity;

	/*
	 * A half-converted volume is several segments, and the fields above then describe only its
	 * main form. bc_layout_segments() serves for both kinds.
	 */
	struct {
		enum bc_operation operation;
		uint64_t done; /* bytes of cleartext */
		struct bc_segments segments;
		struct bc_layout *second; /* the cipher of BC_FORM_SECOND */
		struct bc_device *elsewhere; /* holds the segments that are marked so */
	} conversion;

	/* With one, the fields above only describe the volume, and a size of 0 is not known. */
	struct bc_delegate delegate;
};

/* Wipes the keys. Safe on a layout that is all zero. */
void bc_layout_clear(struct bc_layout *layout);

struct bc_segments bc_layout_segments(const struct bc_layout *layout);
/* What the size and offset of a request must be multiples of. */
uint32_t bc_layout_unit(const struct bc_layout *layout);

/* The stored bytes of the cleartext at @offset. They are neither decrypted nor encrypted. */
int bc_layout_read(const struct bc_layout *layout, struct bc_device *device, uint8_t *bytes,
		   size_t size, uint64_t offset);
int bc_layout_write(const struct bc_layout *layout, struct bc_device *device, const uint8_t *bytes,
		    size_t size, uint64_t offset);

#endif
