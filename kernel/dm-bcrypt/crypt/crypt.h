/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The target under dm-crypt's name. It accepts what this kernel's dm-crypt accepts, and no more, so
 * that whatever works with one of the two works with the other.
 *
 *	crypt_target.c		device-mapper's methods
 *	table_line.c		parses and prints the table line
 *	cipher_spec.c		parses its cipher string
 *	table_key.c		reads its key
 *	zoned.c			zoned devices
 *	audit.c			records for the audit log
 *
 * The usual ciphers then run as they do under the name "bcrypt". The "rare modes" (several keys,
 * authenticated ciphers, and the IV methods random, lmk, tcw and elephant) take a slower path:
 *
 *	bounce_io.c		the steps of a read or write, through a bounce buffer
 *	integrity_tags.c	metadata that the device keeps for each sector
 *	generic_cipher.c	the cipher: see generic_cipher.h
 */
#ifndef BCRYPT_CRYPT_H
#define BCRYPT_CRYPT_H

#include "../target.h"
#include "generic_cipher.h"

/* The options that have no value, in the order in which they are printed. */
enum bcrypt_crypt_flag {
	BCRYPT_ALLOW_DISCARDS,
	BCRYPT_SAME_CPU_CRYPT,
	BCRYPT_HIGH_PRIORITY,
	BCRYPT_SUBMIT_FROM_CRYPT_CPUS,
	BCRYPT_NO_READ_WORKQUEUE,
	BCRYPT_NO_WRITE_WORKQUEUE,
	BCRYPT_CRYPT_FLAGS,
};

struct bcrypt_crypt {
	struct bcrypt_target target;

	bool flags[BCRYPT_CRYPT_FLAGS];
	struct bcrypt_integrity_options integrity;
	struct bcrypt_key_layout key_layout;

	struct mutex mutex; /* for the rest, and for target.key_reference */
	bool suspended;
	struct bcrypt_key *printed_key; /* zeros if the key is wiped, or came from a keyring */
};

static inline struct bcrypt_crypt *bcrypt_crypt_of(const struct dm_target *ti)
{
	return container_of((struct bcrypt_target *)ti->private, struct bcrypt_crypt, target);
}

/* crypt_target.c */

extern struct target_type bcrypt_crypt_type;

/* table_line.c */

/* Fills in @crypt from the arguments, and sets the key. */
int bcrypt_line_read(struct bcrypt_crypt *crypt, unsigned int argc, char **argv);
void bcrypt_line_print(const struct bcrypt_crypt *crypt, char *result, unsigned int maxlen);
void bcrypt_line_print_for_ima(const struct bcrypt_crypt *crypt, char *result, unsigned int maxlen);

/* cipher_spec.c. Makes and keys the target's cipher. The options and the device are known. */
int bcrypt_spec_make_cipher(struct bcrypt_crypt *crypt, char *text, const struct bcrypt_key *key);

/* table_key.c */

/* Negative if @text is not a key. */
int bcrypt_crypt_key_size(const char *text);

/*
 * As bcrypt_key_read(). For a key from a keyring, @reference is set to how the table prints it,
 * which the caller frees.
 */
struct bcrypt_key *bcrypt_crypt_key_read(const char *text, char **reference, char **error);

/* zoned.c */

void bcrypt_zoned_init(struct bcrypt_crypt *crypt);
void bcrypt_zoned_limit(const struct bcrypt_target *target, struct queue_limits *limits);
#ifdef CONFIG_BLK_DEV_ZONED
int bcrypt_zoned_report(struct dm_target *ti, struct dm_report_zones_args *args,
			unsigned int count);
#else
#define bcrypt_zoned_report NULL
#endif

/* audit.c */

/* @error is NULL for a success. */
void bcrypt_audit_table(struct dm_target *ti, const char *operation, const char *error);
void bcrypt_audit_forgery(const struct block_device *device, u64 sector);

/* bounce_io.c. Takes over a read or write from bcrypt_io_start(). */
void bcrypt_bounce_start(struct bcrypt_io *io);

/* integrity_tags.c */

/* Checks that the device has room for what the cipher keeps there, if anything. */
int bcrypt_tags_init(struct bcrypt_crypt *crypt);
/* Has the device write the metadata of @bio's sectors from @page, or read it there. */
int bcrypt_tags_attach(const struct bcrypt_generic *cipher, struct bio *bio, struct page *page);

#endif
