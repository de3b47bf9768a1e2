/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a conversion does to a volume. The values are those of format-spec/conversion.md. */
#ifndef BC_CODEC_OPERATION_H
#define BC_CODEC_OPERATION_H

enum bc_operation {
	BC_NO_CONVERSION,
	BC_ENCRYPT,
	BC_REENCRYPT,
	BC_DECRYPT,
	BC_TAKE_OVER, /* from another format */
	BC_HAND_OVER, /* to another format */
};

struct bc_operation_words {
	const char *name; /* in reports: "reencrypt" */
	const char *doing; /* for progress: "re-encrypting" */
	const char *state; /* to follow "is": "partly re-encrypted" */
	const char *call; /* that finishes it, for bc_words_of() */
};

const struct bc_operation_words *bc_operation_words(enum bc_operation operation);

#endif
