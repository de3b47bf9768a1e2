/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the other systems' formats share: libcryptsetup, and the checks on a layout. */
#ifndef BC_FOREIGN_LIBCRYPTSETUP_H
#define BC_FOREIGN_LIBCRYPTSETUP_H

#include <libcryptsetup.h>

#include "lib/backends/dm/serial.h"
#include "lib/cipher/layout.h"
#include "lib/device/device.h"

/*
 * A context on @path, which may be NULL, that prints nothing. Use BC_SERIAL() for each call on it
 * that does more than read a field of the loaded header.
 */
int bc_cryptsetup_init(struct crypt_device **context, const char *path);
void bc_cryptsetup_free(struct crypt_device *context);
/* libcryptsetup's last complaint, or else the text of @err. */
const char *bc_cryptsetup_reason(int err);

/* Forget it, before a call on a context that has failed before. */
void bc_cryptsetup_listen(void);

/* One line of crypt_dump(), which is the only call that tells some facts. */
struct bc_dump_field {
	const char *title; /* "Volume size:"; these are not translated */
	char value[512]; /* empty if there is no such line */
};

void bc_cryptsetup_dump(struct crypt_device *context, struct bc_dump_field *fields, size_t count);
/* The number that it starts with, or 0. */
uint64_t bc_dump_number(const struct bc_dump_field *field);

/* For a struct bc_delegate: its flags, and the failure @err of an activation, or 0 for a success. */
uint32_t bc_cryptsetup_flags(const struct bc_layout *layout, bool read_only);
int bc_cryptsetup_mapped(const struct bc_layout *layout, int err);
/* Hand *@context, with a header loaded, to @layout. It is mapped with the layout's key. */
void bc_cryptsetup_delegate(struct bc_layout *layout, struct crypt_device **context);

/* A piped passphrase, as cryptsetup takes it: it may be empty, and a CR before the LF is kept. */
int bc_foreign_line_read(struct bc_secret *line, uint64_t offset, size_t size);

/* Store @cipher in its full form. Refuses one that we would not map as dm-crypt does. */
int bc_foreign_set_cipher(struct bc_layout *layout, const char *cipher, const char *name);
/* Check the range against the device. A size of 0 becomes all the whole sectors that there are. */
int bc_foreign_fit(struct bc_layout *layout, const struct bc_device *data);

#endif
