// SPDX-License-Identifier: GPL-2.0-or-later
#include <crypto/algapi.h>
#include <keys/user-type.h>
#include <linux/ctype.h>
#include <linux/key.h>
#include <linux/random.h>
#include <linux/slab.h>

#include "compat.h"
#include "key.h"

static int read_hex(struct bcrypt_key *key, const char *text, char **error)
{
	size_t digits = strlen(text);

	key->size = digits / 2;
	if (!strcmp(text, "-"))
		return 0;
	if (digits > 2 * BCRYPT_MAX_KEY_SIZE) {
		*error = "Key is longer than 256 bytes";
		return -EINVAL;
	}
	if (digits % 2 || hex2bin(key->bytes, text, key->size)) {
		*error = "Key is not an even number of hex digits";
		return -EINVAL;
	}
	return 0;
}

static const u8 *user_payload(const struct key *key, unsigned int *size)
{
	const struct user_key_payload *payload = user_key_payload_locked(key);

	if (!payload)
		return NULL;
	*size = payload->datalen;
	return (const u8 *)payload->data;
}

const struct bcrypt_key_source *bcrypt_key_user_source(const char *name)
{
	static const struct bcrypt_key_source logon = { &key_type_logon, user_payload };
	static const struct bcrypt_key_source user = { &key_type_user, user_payload };

	return strstarts(name, "logon:") ? &logon : strstarts(name, "user:") ? &user : NULL;
}

int bcrypt_key_fetch(struct bcrypt_key *key, const struct bcrypt_key_source *source,
		     const char *name, char **error)
{
	struct key *found;
	unsigned int size;
	const u8 *bytes;
	int err = 0;

	/* A printed table does not escape white space, so it could not be loaded again. */
	for (const char *c = name; *c; c++) {
		if (isspace(*c)) {
			*error = "Key description contains white space";
			return -EINVAL;
		}
	}
	found = request_key(source->type, strchr(name, ':') + 1, NULL);
	if (IS_ERR(found)) {
		*error = "Key is not in the caller's keyrings";
		return PTR_ERR(found);
	}
	down_read(&found->sem);
	bytes = source->payload(found, &size);
	if (!bytes) {
		*error = "Key was revoked";
		err = -EKEYREVOKED;
	} else if (size != key->size) {
		*error = "Key in the keyring has another size";
		err = -EINVAL;
	} else {
		memcpy(key->bytes, bytes, size);
	}
	up_read(&found->sem);
	key_put(found);
	return err;
}

static int read_reference(struct bcrypt_key *key, const char *text, char **error)
{
	const struct bcrypt_key_source *source;
	int name = 0, end = 0;
	char type[16];

	if (sscanf(text, ":%9u:%n%15[^:]:%n", &key->size, &name, type, &end) != 2 || !end ||
	    !text[end]) {
		*error = "Key reference is not :<bytes>:<type>:<description>";
		return -EINVAL;
	}
	if (!key->size || key->size > BCRYPT_MAX_KEY_SIZE) {
		*error = "Key size is not from 1 to 256 bytes";
		return -EINVAL;
	}
	source = bcrypt_key_user_source(text + name);
	if (!source) {
		*error = strcmp(type, BCRYPT_HIDDEN_KEY_TYPE) ?
				 "Key type is neither logon nor user" :
				 "Key is the placeholder of a printed table; give the real key";
		return -EINVAL;
	}
	return bcrypt_key_fetch(key, source, text + name, error);
}

struct bcrypt_key *bcrypt_key_alloc(unsigned int size)
{
	struct bcrypt_key *key = kzalloc(size_add(sizeof(*key), size), GFP_KERNEL | __GFP_NOWARN);

	if (key)
		*key = (struct bcrypt_key){ size, (u8 *)(key + 1) };
	return key;
}

struct bcrypt_key *bcrypt_key_read(const char *text, char **error)
{
	struct bcrypt_key *key = bcrypt_key_alloc(BCRYPT_MAX_KEY_SIZE);
	bool reference = text[0] == ':';
	int err = -ENOMEM;

	if (!key)
		*error = "Cannot allocate the key";
	else
		err = reference ? read_reference(key, text, error) : read_hex(key, text, error);

	if (err) {
		bcrypt_key_free(key);
		return ERR_PTR(err);
	}
	return key;
}

void bcrypt_key_hide(char *text)
{
	memzero_explicit(text, strlen(text));
}

/* Recursion keeps each frame under the kernel's limit. */
static noinline void clear_stack(unsigned int frames)
{
	u8 frame[512];

	if (frames > 1)
		clear_stack(frames - 1);
	memzero_explicit(frame, sizeof(frame));
}

void bcrypt_key_free(struct bcrypt_key *key)
{
	kfree_sensitive(key);
	clear_stack(8);
}

/* Salted, because the bare SHA-256 of the key is ESSIV's key. */
static void digest_key(u8 *digest, const struct bcrypt_fingerprint *print,
		       const struct bcrypt_key *key)
{
	u8 input[sizeof(print->salt) + BCRYPT_MAX_KEY_SIZE];

	memcpy(input, print->salt, sizeof(print->salt));
	memcpy(input + sizeof(print->salt), key->bytes, key->size);
	sha256(input, sizeof(print->salt) + key->size, digest);
	memzero_explicit(input, sizeof(input));
}

void bcrypt_fingerprint_init(struct bcrypt_fingerprint *print, const struct bcrypt_key *key)
{
	get_random_bytes(print->salt, sizeof(print->salt));
	digest_key(print->digest, print, key);
}

bool bcrypt_fingerprint_matches(const struct bcrypt_fingerprint *print,
				const struct bcrypt_key *key)
{
	u8 digest[SHA256_DIGEST_SIZE];

	digest_key(digest, print, key);
	return !crypto_memneq(digest, print->digest, sizeof(digest));
}
