/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keys as a table or a message gives them. */
#ifndef BCRYPT_KEY_H
#define BCRYPT_KEY_H

#include <crypto/sha2.h>
#include <linux/types.h>

#define BCRYPT_MAX_KEY_SIZE 256

/* A printed table shows this in place of a key that was given in hex. It cannot be loaded. */
#define BCRYPT_HIDDEN_KEY_TYPE "hidden"

struct bcrypt_key {
	unsigned int size;
	u8 *bytes;
};

struct key;
struct key_type;

/* A type of key in the kernel's keyrings. */
struct bcrypt_key_source {
	struct key_type *type;
	/* Called under the key's semaphore. Returns NULL if the key was revoked. */
	const u8 *(*payload)(const struct key *key, unsigned int *size);
};

/* Recognises a key after it has been wiped. */
struct bcrypt_fingerprint {
	u8 salt[32];
	u8 digest[SHA256_DIGEST_SIZE];
};

/*
 * Reads hex, "-" for no key, or ":<bytes>:<logon|user>:<description>".
 * Returns a key for bcrypt_key_free(), or an error pointer with @error set.
 */
struct bcrypt_key *bcrypt_key_read(const char *text, char **error);

/* A key of zeros, for bcrypt_key_free(), or NULL. */
struct bcrypt_key *bcrypt_key_alloc(unsigned int size);

/* Fills @key from the caller's keyrings. @name is "<type>:<description>". */
int bcrypt_key_fetch(struct bcrypt_key *key, const struct bcrypt_key_source *source,
		     const char *name, char **error);
/* If @name begins with "logon:" or "user:". Otherwise NULL. */
const struct bcrypt_key_source *bcrypt_key_user_source(const char *name);

/* Device-mapper wipes its copy of the arguments only if userspace asked it to. */
void bcrypt_key_hide(char *text);

/* Also clears the stack below the caller, where hashes and key schedules leave their locals. */
void bcrypt_key_free(struct bcrypt_key *key);

void bcrypt_fingerprint_init(struct bcrypt_fingerprint *print, const struct bcrypt_key *key);
bool bcrypt_fingerprint_matches(const struct bcrypt_fingerprint *print,
				const struct bcrypt_key *key);

#endif
