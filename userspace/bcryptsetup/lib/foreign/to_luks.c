// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * libcryptsetup makes the header and its key slot. It has no call that fixes the data segment's
 * size, so between those two steps we rewrite the segment, and it checks our work on loading it.
 */
#include "lib/foreign/to_luks.h"

#include <fcntl.h>
#include <inttypes.h>
#include <json.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/openssl_errors.h"
#include "base/text.h"
#include "lib/cipher/spec.h"
#include "lib/foreign/libcryptsetup.h"
#include "lib/crypto/memory_hard.h"

/* The file starts with two copies of the metadata: a binary part, then JSON. */
#define COPY_SIZE BC_LUKS_COPY_SIZE
#define JSON_OFFSET 4096
#define CHECKSUM_OFFSET 448
#define CHECKSUM_SIZE 64

#define KEYSLOT_STRIPES 4000
#define KEYSLOT_ALIGNMENT 4096

/* Even a detached header must be no longer than the data's offset, unless that is 0. */
#define DATA_OFFSET_MIN (512 * BC_KIB)

static uint64_t slot_size(const struct bc_layout *layout)
{
	return ROUND_UP(layout->key.size * KEYSLOT_STRIPES, KEYSLOT_ALIGNMENT);
}

unsigned int bc_to_luks_capacity(const struct bc_layout *layout, uint64_t size)
{
	return (unsigned int)MIN((size - 2 * COPY_SIZE) / slot_size(layout), BC_LUKS_SLOTS);
}

/*
 * A second header has room for one key slot and not a block more. `cryptsetup reencrypt` needs a slot of its own in
 * every mode, and so refuses: it would change the data's key behind the back of our header.
 */
static uint64_t file_size(const struct bc_luks_plan *plan)
{
	return plan->size ?: 2 * COPY_SIZE + slot_size(plan->layout);
}

struct bc_luks_kdf bc_to_luks_kdf(const struct bcs_enrol_params *params)
{
	/* A bare count is PBKDF2's, as for our own keys. As Argon2id's it could take hours. */
	bool bare_count = params->iterations && !params->memory_kib && !params->lanes;

	bc_ignore_setting(params->iterations && params->milliseconds, "{milliseconds}",
			  "with {iterations}");
	return (struct bc_luks_kdf){ params->pbkdf ?: (bare_count ? "pbkdf2" : NULL),
				     params->milliseconds, params->iterations, params->memory_kib,
				     params->lanes };
}

int bc_to_luks_check(const struct bc_layout *layout, const char *name)
{
	struct bc_cipher_spec spec;
	const char *obstacle;

	if (layout->conversion.operation && layout->conversion.operation != BC_HAND_OVER)
		obstacle = "an unfinished conversion";
	else if (layout->integrity.algorithm[0])
		obstacle = "integrity";
	else if (bc_cipher_spec_parse(&spec, layout->cipher) || !bc_cipher_suits_dm_crypt(&spec))
		obstacle = layout->cipher;
	else if (layout->iv_offset) /* LUKS2 has a field for it, which cryptsetup does not heed */
		obstacle = "an IV offset";
	else if (layout->iv_large_sectors && layout->sector_size > BC_SECTOR)
		obstacle = "IVs that count large sectors";
	else if (layout->offset && layout->offset < DATA_OFFSET_MIN)
		obstacle = "a data offset between 0 and 512 KiB";
	else
		return 0;
	return bc_fail(-EOPNOTSUPP,
		       "%s has %s, which LUKS2 cannot express; copy its data to a new LUKS volume",
		       name, obstacle);
}

static int fail(const struct bc_device *file, int err)
{
	return bc_fail(err == -ENOMEM ? err : -EIO, "%s: cannot make a LUKS2 header: %s",
		       file->path, bc_cryptsetup_reason(err));
}

static bool set_number(json_object *segment, const char *key, uint64_t number)
{
	char digits[24];
	json_object *value;

	bc_text_format(digits, sizeof(digits), "%" PRIu64, number);
	value = json_object_new_string(digits);
	return value && !json_object_object_add(segment, key, value);
}

static int rewrite_copy(uint8_t *copy, const struct bc_luks_plan *plan)
{
	BC_OPENSSL_SCOPE;
	const struct bc_layout *layout = plan->layout;
	char *area = (char *)copy + JSON_OFFSET;
	json_object *segment, *metadata = json_tokener_parse(area);
	const char *text = NULL;

	if (!json_pointer_get(metadata, "/segments/0", &segment) &&
	    set_number(segment, "offset", layout->offset) &&
	    (plan->to_the_end || set_number(segment, "size", layout->size)) &&
	    json_object_set_int(json_object_object_get(segment, "sector_size"),
				(int)layout->sector_size))
		text = json_object_to_json_string_ext(
			metadata, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE);
	memset(area, 0, COPY_SIZE - JSON_OFFSET);
	if (text)
		bc_text_copy(area, COPY_SIZE - JSON_OFFSET, text);
	json_object_put(metadata);
	memset(copy + CHECKSUM_OFFSET, 0, CHECKSUM_SIZE);
	return area[0] && SHA256(copy, COPY_SIZE, copy + CHECKSUM_OFFSET) ? 0 : bc_fail_memory();
}

static int fix_segment(struct bc_device *file, const struct bc_luks_plan *plan)
{
	uint8_t *copies = bc_device_buffer(2 * COPY_SIZE);
	int err = copies ? bc_device_read(file, copies, 2 * COPY_SIZE, 0) : -ENOMEM;

	for (size_t i = 0; !err && i < 2; i++)
		err = rewrite_copy(copies + i * COPY_SIZE, plan);
	if (!err)
		err = bc_device_write(file, copies, 2 * COPY_SIZE, 0);
	free(copies);
	return err ? err : bc_device_flush(file);
}

static int set_kdf(struct crypt_device *context, const struct bc_luks_kdf *kdf)
{
	struct crypt_pbkdf_type type = kdf->algorithm ?
					       *crypt_get_pbkdf_type_params(kdf->algorithm) :
					       *crypt_get_pbkdf_default(CRYPT_LUKS2);

	if (kdf->milliseconds)
		type.time_ms = kdf->milliseconds;
	if (kdf->memory_kib)
		type.max_memory_kb = kdf->memory_kib;
	if (kdf->lanes)
		type.parallel_threads = kdf->lanes;
	if (kdf->iterations) {
		type.iterations = kdf->iterations;
		type.time_ms = 0;
		type.flags |= CRYPT_PBKDF_NO_BENCHMARK;
	}
	return BC_SERIAL(crypt_set_pbkdf_type(context, &type));
}

/* The file stands in for the data device too, so libcryptsetup never sees the real one. */
static int format(struct bc_device *file, const struct bc_luks_plan *plan)
{
	struct crypt_params_luks2 params = { .sector_size = BC_SECTOR,
					     .data_alignment = 8,
					     .label = plan->label };
	const struct bc_layout *layout = plan->layout;
	struct crypt_device *context;
	char cipher[BC_CIPHER_TEXT_MAX], *mode = cipher;
	int err = bc_cryptsetup_init(&context, file->path);

	if (err)
		return err;
	bc_text_copy(cipher, sizeof(cipher), layout->cipher);
	strsep(&mode, "-");
	err = crypt_set_metadata_size(context, COPY_SIZE, file->size - 2 * COPY_SIZE);
	if (!err)
		err = set_kdf(context, &plan->kdf);
	if (!err)
		err = BC_SERIAL(crypt_format(context, CRYPT_LUKS2, cipher, mode, layout->uuid,
					     (const char *)layout->key.data, layout->key.size,
					     &params));
	if (!err && layout->allow_discards)
		err = BC_SERIAL(crypt_persistent_flags_set(context, CRYPT_FLAGS_ACTIVATION,
							   CRYPT_ACTIVATE_ALLOW_DISCARDS));
	bc_cryptsetup_free(context);
	return err ? fail(file, err) : 0;
}

static int add_keys(struct bc_device *file, const struct bc_luks_plan *plan)
{
	const struct bc_secret *key = &plan->layout->key;
	struct crypt_device *context;
	int err = bc_cryptsetup_init(&context, file->path);

	if (err)
		return err;
	err = BC_SERIAL(crypt_load(context, CRYPT_LUKS2, NULL));
	if (!err)
		err = set_kdf(context, &plan->kdf);
	if (!err)
		err = BC_SERIAL(crypt_keyslot_set_encryption(context, "aes-xts-plain64", 64));
	for (int slot = 0; err >= 0 && slot < BC_LUKS_SLOTS; slot++) {
		const struct bc_secret *passphrase = &plan->passphrases[slot];

		if (passphrase->data)
			err = BC_SERIAL(crypt_keyslot_add_by_volume_key(
				context, slot, (const char *)key->data, key->size,
				(const char *)passphrase->data, passphrase->size));
	}
	bc_cryptsetup_free(context);
	return err < 0 ? fail(file, err) : 0;
}

static int add_keys_in_turn(struct bc_device *file, const struct bc_luks_plan *plan)
{
	struct bc_memory_hard_lock lock;
	int err;

	if (plan->kdf.algorithm && !strcmp(plan->kdf.algorithm, CRYPT_KDF_PBKDF2))
		return add_keys(file, plan);
	lock = bc_memory_hard_lock();
	err = add_keys(file, plan);
	bc_memory_hard_unlock(lock);
	return err;
}

/* libcryptsetup would not say that the disk is full. */
static int reserve(struct bc_device *file, uint64_t size)
{
	errno = posix_fallocate(file->fd, 0, (off_t)size);
	return errno ? bc_fail_errno("cannot write %s", file->path) : bc_device_measure(file);
}

int bc_to_luks_write(struct bc_device *file, const struct bc_luks_plan *plan)
{
	int err = reserve(file, file_size(plan));

	if (!err)
		err = format(file, plan);
	if (!err)
		err = fix_segment(file, plan);
	if (!err)
		err = add_keys_in_turn(file, plan);
	return err ? err : bc_device_flush(file);
}
