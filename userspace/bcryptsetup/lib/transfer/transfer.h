/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Cleartext out of a volume and into one, with no help from the kernel. */
#ifndef BC_TRANSFER_TRANSFER_H
#define BC_TRANSFER_TRANSFER_H

#include "lib/cipher/cipher.h"
#include "lib/transfer/stream.h"

struct bc_transfer {
	struct bc_device *device; /* claimed by the caller */
	const struct bc_layout *layout;
	struct bc_cipher *cipher;
};

/* Fails for a volume that only the kernel can decrypt. Release it after a failure too. */
int bc_transfer_init(struct bc_transfer *transfer, struct bc_device *device,
		     const struct bc_layout *layout);
void bc_transfer_release(struct bc_transfer *transfer);

/* Read and decrypt. @size and @offset are whole sectors. */
int bc_transfer_read(const struct bc_transfer *transfer, uint8_t *data, size_t size,
		     uint64_t offset);

/* Fails if @input is known to be too large. */
int bc_transfer_check_input(const struct bc_transfer *transfer, const struct bc_stream *input);

/*
 * Both flush what they wrote, and after a failure say how far they got. Importing changes no byte
 * of the cleartext past the input's end, even in the same sector.
 */
int bc_transfer_export(const struct bc_transfer *transfer, struct bc_stream *output);
int bc_transfer_import(const struct bc_transfer *transfer, struct bc_stream *input);

#endif
