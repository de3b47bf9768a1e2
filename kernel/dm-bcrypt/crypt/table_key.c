// SPDX-License-Identifier: GPL-2.0-or-later
/* dm-crypt's keys: hex of any length, "-", or :<bytes>:<type>:<description> with two more types. */
#include <keys/encrypted-type.h>
#include <keys/trusted-type.h>
#include <linux/slab.h>

#include "crypt.h"

static const u8 *encrypted_payload(const struct key *key, unsigned int *size)
{
	const struct encrypted_key_payload *payload = key->payload.data[0];

	if (!payload)
		return NULL;
	*size = payload->decrypted_datalen;
	return payload->decrypted_data;
}

static const u8 *trusted_payload(const struct key *key, unsigned int *size)
{
	const struct trusted_key_payload *payload = key->payload.data[0];

	if (!payload)
		return NULL;
	*size = payload->key_len;
	return payload->key;
}

static int fetch(struct bcrypt_key *key, const char *name, char **error)
{
	const struct bcrypt_key_source *user = bcrypt_key_user_source(name);
	struct bcrypt_key_source source;

	if (user) {
		source = *user;
	} else if (IS_ENABLED(CONFIG_ENCRYPTED_KEYS) && strstarts(name, "encrypted:")) {
		source = (struct bcrypt_key_source){ &key_type_encrypted, encrypted_payload };
	} else if (IS_ENABLED(CONFIG_TRUSTED_KEYS) && strstarts(name, "trusted:")) {
		source = (struct bcrypt_key_source){ &key_type_trusted, trusted_payload };
	} else {
		*error = "Key type is not one that this kernel has";
		return -EINVAL;
	}
	if (!strchr(name, ':')[1]) {
		*error = "Key has no description";
		return -EINVAL;
	}
	return bcrypt_key_fetch(key, &source, name, error);
}

int bcrypt_crypt_key_size(const char *text)
{
	/* An odd character at the end of hex is ignored. */
	unsigned int size = strlen(text) / 2;
	char next;

	if (text[0] == ':' && (sscanf(text + 1, "%u%c", &size, &next) != 2 || next != ':'))
		return -EINVAL;
	return size > INT_MAX || (!size && strcmp(text, "-")) ? -EINVAL : size;
}

struct bcrypt_key *bcrypt_crypt_key_read(const char *text, char **reference, char **error)
{
	int size = bcrypt_crypt_key_size(text), err = 0;
	struct bcrypt_key *key;
	const char *name;

	*reference = NULL;
	if (size < 0) {
		*error = "Key is not hex, \"-\", or :<bytes>:<type>:<description>";
		return ERR_PTR(size);
	}
	name = text[0] == ':' ? strchr(text + 1, ':') + 1 : NULL;
	key = bcrypt_key_alloc(size);
	if (name)
		*reference = kasprintf(GFP_KERNEL, ":%d:%s", size, name);
	if (!key || (name && !*reference)) {
		*error = "Cannot allocate the key";
		err = -ENOMEM;
	} else if (name) {
		err = fetch(key, name, error);
	} else if (hex2bin(key->bytes, text, size)) {
		*error = "Key is not hex";
		err = -EINVAL;
	}
	if (!err)
		return key;
	bcrypt_key_free(key);
	kfree(*reference);
	*reference = NULL;
	return ERR_PTR(err);
}
