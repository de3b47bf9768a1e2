// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/foreign/tcrypt_delegate.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "lib/cipher/spec.h"
#include "lib/foreign/libcryptsetup.h"

#define DATA_OFFSET (128 * BC_KIB) /* from TrueCrypt 6 on; before that, one sector */
#define VERSION_6 4 /* of the header that TrueCrypt 6 wrote */
#define VERSION_LATEST 5

/* @err is libcryptsetup's, which reaches most ciphers through AF_ALG. */
static const char *untried_ciphers(int err)
{
	if (bc_cipher_socket_is_limited())
		return " (this kernel limits which ciphers other than AES can be tried; "
		       "`sysctl crypto.af_alg_restrict=0` allows them all)";
	if (err == -ENOTSUP)
		return " (Serpent, Twofish and cipher cascades could not be tried: this kernel has "
		       "no AF_ALG)";
	return "";
}

/* libcryptsetup would map these, and wrongly. */
static int check_place(const struct bc_tcrypt_request *request, uint64_t version,
		       const struct bc_layout *layout)
{
	const char *name = request->header->path;

	if (version > VERSION_LATEST)
		return bc_fail(
			-EPROTONOSUPPORT,
			"%s has a header of a later version, which is not supported; use VeraCrypt",
			name);
	/* It counts an old hidden volume's place from the end of the header's device. */
	if (version < VERSION_6 && request->hidden && request->header->size != request->data->size)
		return bc_fail(
			-EPROTONOSUPPORT,
			"%s is the detached header of a hidden volume from before TrueCrypt 6, "
			"which is not supported; use the volume's own header",
			name);
	/* Until then, the header's offset is that of the part which is done. */
	if (!request->hidden && layout->offset != BC_SECTOR && layout->offset != DATA_OFFSET)
		return bc_fail(
			-EPROTONOSUPPORT,
			"%s has an encryption or decryption under way, or system encryption, "
			"which is not supported; use TrueCrypt or VeraCrypt",
			name);
	if (layout->offset >= request->data->size)
		return bc_fail(-ENODEV, "%s ends before its data starts; check that it is complete",
			       request->data->path);
	return 0;
}

static int describe(struct crypt_device *context, uint64_t version, struct bc_layout *layout)
{
	const char *cipher = crypt_get_cipher(context), *mode = crypt_get_cipher_mode(context);
	int err;

	*layout = (struct bc_layout){
		.type = "tcrypt",
		.sector_size = BC_SECTOR,
		.iv_offset = crypt_get_iv_offset(context),
		.offset = crypt_get_data_offset(context) * BC_SECTOR,
	};
	bc_text_format(layout->cipher, sizeof(layout->cipher), "%s-%s", cipher, mode);
	bc_text_format(layout->delegate.what, sizeof(layout->delegate.what), "%s (%.48s)",
		       strchr(cipher, '-') ? "a cipher cascade" :
		       version < VERSION_6 ? "a volume from before TrueCrypt 6" :
					     "a volume with a rare hash",
		       layout->cipher);
	err = bc_secret_init(&layout->key, crypt_get_volume_key_size(context));
	if (err)
		return err;
	err = BC_SERIAL(crypt_volume_key_get(context, CRYPT_ANY_SLOT, (char *)layout->key.data,
					     &layout->key.size, NULL, 0));
	return err < 0 ? bc_fail(-EIO, "libcryptsetup: %s", bc_cryptsetup_reason(err)) : 0;
}

static int take_header(struct crypt_device *context, const struct bc_tcrypt_request *request,
		       struct bc_layout *layout)
{
	struct bc_dump_field field = { .title = "Version:" };
	uint64_t version;

	bc_cryptsetup_dump(context, &field, 1);
	version = bc_dump_number(&field);
	return describe(context, version, layout) ?: check_place(request, version, layout);
}

int bc_tcrypt_delegate(const struct bc_tcrypt_request *request, const struct bc_secret *password,
		       bool veracrypt, struct bc_layout *layout)
{
	struct crypt_params_tcrypt params = {
		.passphrase = (const char *)password->data,
		.passphrase_size = password->size,
		.hash_name = request->hash,
		.veracrypt_pim = request->pim,
		.flags = CRYPT_TCRYPT_LEGACY_MODES | (veracrypt ? CRYPT_TCRYPT_VERA_MODES : 0) |
			 (request->hidden ? CRYPT_TCRYPT_HIDDEN_HEADER : 0) |
			 (request->backup ? CRYPT_TCRYPT_BACKUP_HEADER : 0),
		.cipher = request->cipher,
	};
	const char *name = request->header->path;
	struct crypt_device *context;
	int err = bc_cryptsetup_init(&context, request->header->route ?: name);

	if (err)
		return err;
	err = BC_SERIAL(crypt_load(context, CRYPT_TCRYPT, &params));
	if (err)
		err = bc_fail(-EKEYREJECTED,
			      "%s: no TrueCrypt or VeraCrypt header opens with this secret; "
			      "check the passphrase, key files and PIM%s",
			      name, untried_ciphers(err));
	else
		err = take_header(context, request, layout);
	if (!err)
		bc_cryptsetup_delegate(layout, &context);
	bc_cryptsetup_free(context);
	return err;
}
