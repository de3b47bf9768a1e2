// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/foreign/plain_key.h"

#include <string.h>

#include "base/error.h"
#include "lib/cipher/spec.h"
#include "lib/foreign/libcryptsetup.h"

int bc_plain_layout(struct bc_layout *layout, const char *cipher, const struct bc_device *data)
{
	struct bc_cipher_spec spec;
	int err = bc_cipher_spec_parse(&spec, cipher);

	layout->type = "plain";
	if (!err)
		err = bc_foreign_set_cipher(layout, cipher, data->path);
	if (err)
		return err;
	if (layout->offset % BC_SECTOR)
		return bc_fail(-EINVAL, "{offset} must be a multiple of 512 bytes");
	if (layout->size % layout->sector_size ||
	    layout->iv_offset % (layout->sector_size / BC_SECTOR))
		return bc_fail(-EINVAL, "{size} and {skip} must be whole sectors of %u bytes",
			       layout->sector_size);
	return bc_foreign_fit(layout, data);
}

int bc_plain_key(struct bc_secret *key, size_t size, const struct bc_secret *passphrase,
		 const char *hash)
{
	struct crypt_params_plain params = { .hash = hash };
	struct crypt_device *context;
	int err = bc_secret_init(key, size);

	if (err)
		return err;
	if (!hash) {
		memcpy(key->data, passphrase->data, MIN(size, passphrase->size));
		return 0;
	}
	err = bc_cryptsetup_init(&context, NULL);
	if (err)
		return err;
	/* There is no device, so nothing is formatted, and the cipher has no part in the key. */
	err = BC_SERIAL(
		crypt_format(context, CRYPT_PLAIN, "aes", "cbc-plain", NULL, NULL, size, &params));
	if (!err)
		err = BC_SERIAL(crypt_volume_key_get(context, CRYPT_ANY_SLOT, (char *)key->data,
						     &key->size, (const char *)passphrase->data,
						     passphrase->size));
	if (err < 0)
		err = bc_fail(-EINVAL, "{hash} %s: %s; give one such as sha256 or ripemd160", hash,
			      bc_cryptsetup_reason(err));
	bc_cryptsetup_free(context);
	return MIN(err, 0);
}
