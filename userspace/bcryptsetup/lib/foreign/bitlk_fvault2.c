// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/foreign/bitlk_fvault2.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"

static int load(struct bc_desktop *volume, const char *their_type)
{
	const struct bc_device *device = volume->device;
	struct bc_layout *layout = &volume->layout;
	int err = bc_cryptsetup_init(&volume->context, device->route ?: device->path);
	struct crypt_device *context = volume->context;

	if (err)
		return err;
	err = BC_SERIAL(crypt_load(context, their_type, NULL));
	if (err)
		return bc_fail(err == -ENOMEM ? err : -ENODEV,
			       "%s has no valid %s header (%s); check the device and its type",
			       device->path, volume->title, bc_cryptsetup_reason(err));
	if (!crypt_get_cipher(context) || !crypt_get_cipher_mode(context) ||
	    crypt_get_volume_key_size(context) <= 0)
		return bc_fail(-EPROTONOSUPPORT, "%s is %s with a cipher that libcryptsetup lacks",
			       device->path, volume->title);
	bc_text_copy(layout->uuid, sizeof(layout->uuid), crypt_get_uuid(context) ?: "");
	bc_text_format(layout->cipher, sizeof(layout->cipher), "%s-%s", crypt_get_cipher(context),
		       crypt_get_cipher_mode(context));
	layout->sector_size = BC_SECTOR;
	volume->key_size = crypt_get_volume_key_size(context);
	return 0;
}

/* libcryptsetup maps BitLocker only on the device that it read, so it reads that again. */
static int map_bitlk(const struct bc_layout *layout, const char *path, const char *name,
		     bool read_only)
{
	struct crypt_device *context;
	int err = bc_cryptsetup_init(&context, path);

	if (err)
		return err;
	err = BC_SERIAL(crypt_load(context, CRYPT_BITLK, NULL)) ?:
		      BC_SERIAL(crypt_activate_by_volume_key(
			      context, name, (const char *)layout->key.data, layout->key.size,
			      bc_cryptsetup_flags(layout, read_only)));
	err = bc_cryptsetup_mapped(layout, err);
	bc_cryptsetup_free(context);
	return err;
}

int bc_bitlk_read(struct bc_desktop *volume, const struct bc_device *device)
{
	struct bc_dump_field fields[] = { { .title = "Description:" },
					  { .title = "Sector size:" },
					  { .title = "Volume size:" } };
	struct bc_layout *layout = &volume->layout;
	int err;

	*volume = (struct bc_desktop){
		.device = device,
		.title = "BitLocker",
		.layout = { .type = "bitlk",
			    .delegate = { .what = "a BitLocker volume", .map = map_bitlk } },
	};
	err = load(volume, CRYPT_BITLK);
	if (err)
		return err;
	bc_cryptsetup_dump(volume->context, fields, ARRAY_SIZE(fields));
	bc_text_copy(volume->label, sizeof(volume->label), fields[0].value);
	if (bc_dump_number(&fields[1]) == 4096) {
		layout->sector_size = 4096;
		layout->iv_large_sectors = true;
	}
	if (bc_dump_number(&fields[2]) > device->size)
		bc_warn("%s is smaller than the %s of its BitLocker volume; check that it is complete",
			device->path, bc_size_text(bc_dump_number(&fields[2])).text);
	return bc_foreign_fit(layout, device);
}

/* It is one cipher over one range, so every back end can serve it. */
int bc_fvault2_read(struct bc_desktop *volume, const struct bc_device *device)
{
	*volume = (struct bc_desktop){
		.device = device,
		.title = "FileVault 2",
		.layout.type = "fvault2",
	};
#ifdef CRYPT_FVAULT2
	struct bc_dump_field size = { .title = "Logical volume size:" };
	struct bc_layout *layout = &volume->layout;
	int err = load(volume, CRYPT_FVAULT2);

	if (err)
		return err;
	bc_cryptsetup_dump(volume->context, &size, 1);
	layout->offset = crypt_get_data_offset(volume->context) * BC_SECTOR;
	layout->iv_offset = crypt_get_iv_offset(volume->context);
	layout->size = ROUND_DOWN(bc_dump_number(&size), BC_SECTOR);
	/* A mapping that ran to the device's end would cover the metadata there. */
	if (!layout->size)
		return bc_fail(
			-EPROTONOSUPPORT,
			"%s: libcryptsetup does not tell the size of this FileVault 2 volume; "
			"use cryptsetup",
			device->path);
	return bc_foreign_fit(layout, device);
#else
	return bc_fail(-EPROTONOSUPPORT,
		       "%s: FileVault 2 needs a build with libcryptsetup 2.6 or later",
		       device->path);
#endif
}

void bc_desktop_release(struct bc_desktop *volume)
{
	bc_cryptsetup_free(volume->context);
	volume->context = NULL;
}

int bc_desktop_unlock(const struct bc_desktop *volume, const struct bc_secret *secret,
		      struct bc_secret *key)
{
	const char *name = volume->device->path;
	int err = bc_secret_init(key, volume->key_size);

	if (err)
		return err;
	err = BC_SERIAL(crypt_volume_key_get(volume->context, CRYPT_ANY_SLOT, (char *)key->data,
					     &key->size, (const char *)secret->data, secret->size));
	if (err >= 0)
		return 0;
	bc_secret_clear(key);
	if (err == -ENOMEM)
		return bc_fail_memory();
	if (err == -ENOTSUP)
		return bc_fail(-EPROTONOSUPPORT,
			       "%s has no key that libcryptsetup can use; give it a password in %s",
			       name, volume->title);
	/* A wrong secret fails whichever check comes first, and each has its own errno. */
	return bc_fail(-EKEYREJECTED,
		       "%s: no %s key takes this passphrase or key file; try another", name,
		       volume->title);
}
