// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/ops/new_layout.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "lib/backends/dm/integrity.h"
#include "lib/cipher/spec.h"
#include "lib/codec/bytes.h"
#include "lib/keys/key_file.h"

/* It must work somewhere, and the user should hear now of where it will not. */
static int check_back_ends(const char *cipher, size_t key_size)
{
	struct bc_cipher_spec spec;
	int userspace, kernel, err = bc_cipher_spec_parse(&spec, cipher);

	if (err)
		return err;
	userspace = bc_cipher_check_userspace(cipher, key_size);
	/* Every kernel with dm-crypt has AES, and asking may load modules. */
	kernel = !userspace && !strcmp(spec.cipher, "aes") ?
			 0 :
			 bc_cipher_check_kernel(cipher, key_size);
	if (userspace && kernel)
		return bc_fail(-EINVAL,
			       "%s does not work here: OpenSSL %s, and %s; choose another {cipher}",
			       cipher, userspace == -EIO ? "computes it wrongly" : "lacks it",
			       bc_error_message());
	if (kernel)
		bc_warn("%s, so the bcrypt and crypt back ends may not open the volume here",
			bc_error_message());
	if (userspace)
		bc_warn("%s needs the kernel: the fuse back end, export and import cannot use it",
			cipher);
	if (!bc_cipher_suits_dm_crypt(&spec))
		bc_warn("the crypt target lacks %s, so the crypt back end cannot open the volume",
			spec.iv);
	return 0;
}

static int read_volume_key(struct bcs_key *reader, struct bc_secret *key, const char *path,
			   size_t size)
{
	int err = bc_key_file_read(reader, key, path, 0, 0);

	if (!err && key->size >= 16 && bc_is_utf8(key->data, key->size))
		bc_warn("%s is text, but a new volume takes the bytes of its key as they are, and "
			"decodes no hex digits",
			path);
	if (!err && size && key->size != size)
		return bc_fail(-EINVAL, "%s has %zu bytes, and {key_bits} asks for %zu", path,
			       key->size, size);
	return err;
}

int bc_new_layout_cipher(struct bc_layout *layout, const struct bcs_format_params *params,
			 struct bcs_key *reader)
{
	size_t key_size = params->key_bits / 8;
	const char *weakness;
	struct bc_suite suite;
	int err = 0;

	if (params->volume_key_file)
		err = read_volume_key(reader, &layout->key, params->volume_key_file, key_size);
	if (!err)
		err = bc_suite_from_text(&suite, params->cipher ?: BCS_DEFAULT_CIPHER,
					 layout->key.size ?: key_size);
	if (!err && !layout->key.size)
		err = bc_secret_random(&layout->key, suite.key_size);
	if (err)
		return err;
	bc_suite_name(&suite, layout->cipher);
	bc_text_copy(layout->integrity.algorithm, sizeof(layout->integrity.algorithm),
		     params->integrity ?: "");

	err = check_back_ends(layout->cipher, suite.key_size);
	weakness = bc_suite_weakness(&suite);
	if (!err && weakness)
		bc_warn("%s is weak: %s", layout->cipher, weakness);
	return err;
}

int bc_new_layout_check_same(const struct bc_suite *suite, uint32_t sector_size,
			     const struct bcs_format_params *params)
{
	size_t key_size = params->key_bits / 8 ?: suite->key_size;
	char name[BC_SUITE_NAME_SIZE];
	struct bc_suite wanted;

	bc_suite_name(suite, name);
	if (!bc_suite_parse(&wanted, params->cipher ?: name, key_size) &&
	    !memcmp(&wanted, suite, sizeof(wanted)) &&
	    (params->sector_size ?: sector_size) == sector_size)
		return 0;
	return bc_fail(
		-EINVAL,
		"the conversion under way is to %s, with a %u-bit key and %u-byte sectors; finish "
		"it without {cipher}, {key_bits} and {sector_size}",
		name, suite->key_size * 8, sector_size);
}

static int check_numbers(const struct bc_layout *layout, const struct bcs_format_params *params,
			 bool detached)
{
	if (params->size > BC_VOLUME_SIZE_MAX / 4 || layout->offset > BC_VOLUME_SIZE_MAX / 4)
		return bc_fail(-EINVAL, "{size} and {offset} can be 1024P at most");
	if (params->size % layout->sector_size || layout->offset % layout->sector_size)
		return bc_fail(-EINVAL, "{size} and {offset} must be whole %u-byte sectors",
			       layout->sector_size);
	if (!detached && layout->offset < BC_BAND_PAIR)
		return bc_fail(-EINVAL, "{offset} must be at least 2M, past the first two bands "
					"(header copies), unless there is a {header}");
	return 0;
}

/* The least that the data range must hold. */
static uint64_t least_area(const struct bcs_format_params *params, uint32_t sector_size)
{
	uint64_t size = params->size ?: sector_size;

	return params->integrity ? bc_integrity_area_for(size, sector_size) : size;
}

int bc_new_layout_geometry(struct bc_layout *layout, const struct bcs_format_params *params,
			   bool detached, const char *name, uint64_t *size, bool can_grow)
{
	uint64_t tail = detached ? 0 : BC_BAND_PAIR, unit = tail ? BC_BAND_SIZE : 1;
	uint64_t needed, room;
	int err;

	layout->sector_size = params->sector_size ?: BC_SECTOR;
	layout->offset = params->offset ?: tail;
	err = check_numbers(layout, params, detached);
	if (err)
		return err;
	layout->size = least_area(params, layout->sector_size);
	needed = ROUND_UP(layout->offset + layout->size, unit) + tail;
	if (can_grow && params->size)
		*size = MAX(*size, needed);
	if (*size < needed)
		return bc_fail(-ENODEV,
			       "%s is too small: it has %" PRIu64
			       " bytes, and the volume needs %" PRIu64 "; %s",
			       name, *size, needed,
			       can_grow ? bc_words("give {size}") : "use a larger device");
	room = ROUND_DOWN(*size, unit) - tail - layout->offset;
	if (!params->size)
		layout->size = ROUND_DOWN(room, layout->sector_size);
	return 0;
}
