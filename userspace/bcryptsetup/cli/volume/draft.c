// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/volume/draft.h"

#include <inttypes.h>
#include <string.h>

#include "cli/secret.h"
#include "base/error.h"
#include "base/text.h"
#include "lib/cipher/spec.h"
#include "lib/backends/dm/integrity.h"
#include "lib/codec/bytes.h"

struct cli_option opt_integrity = {
	.name = "integrity",
	.letter = 'I',
	.kind = CLI_TEXT,
	.value_name = "ALGORITHM",
	.choices = BC_INTEGRITY_NAME,
	.help = "make a changed sector read as an error",
};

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
			       "%s does not work here: OpenSSL %s, and %s; choose another --cipher",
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

static int read_volume_key(struct bc_secret *key, size_t size)
{
	int err = cli_key_file_read(key, opt_volume_key_file.text, 0, 0);

	if (!err && key->size >= 16 && bc_is_utf8(key->data, key->size))
		bc_warn("%s is text, but a new volume takes the bytes of its key as they are, and "
			"decodes no hex digits",
			opt_volume_key_file.text);
	if (!err && size && key->size != size)
		return bc_fail(-EINVAL, "%s has %zu bytes, and --key-size asks for %zu",
			       opt_volume_key_file.text, key->size, size);
	return err;
}

int cli_draft_cipher(struct bc_layout *layout)
{
	size_t key_size = opt_key_size.number / 8;
	const char *weakness;
	struct bc_suite suite;
	int err = 0;

	if (opt_volume_key_file.given)
		err = read_volume_key(&layout->key, key_size);
	if (!err)
		err = bc_suite_from_text(&suite, opt_cipher.text, layout->key.size ?: key_size);
	if (!err && !layout->key.size)
		err = bc_secret_random(&layout->key, suite.key_size);
	if (err)
		return err;
	bc_suite_name(&suite, layout->cipher);
	layout->allow_discards = opt_allow_discards.given;
	bc_text_copy(layout->integrity.algorithm, sizeof(layout->integrity.algorithm),
		     opt_integrity.text ?: "");

	err = check_back_ends(layout->cipher, suite.key_size);
	weakness = bc_suite_weakness(&suite);
	if (!err && weakness)
		bc_warn("%s is weak: %s", layout->cipher, weakness);
	return err;
}

static int check_numbers(const struct bc_layout *layout)
{
	if (opt_size.number > BC_VOLUME_SIZE_MAX / 4 || layout->offset > BC_VOLUME_SIZE_MAX / 4)
		return bc_fail(-EINVAL, "--size and --offset can be 1024P at most");
	if (opt_size.number % layout->sector_size || layout->offset % layout->sector_size)
		return bc_fail(-EINVAL, "--size and --offset must be whole %u-byte sectors",
			       layout->sector_size);
	if (!opt_header.given && layout->offset < BC_BAND_PAIR)
		return bc_fail(-EINVAL, "--offset must be at least 2M, past the first two bands, "
					"unless there is a --header");
	return 0;
}

/* The least that the data range must hold. */
static uint64_t least_area(uint32_t sector_size)
{
	uint64_t size = opt_size.given ? opt_size.number : sector_size;

	return opt_integrity.given ? bc_integrity_area_for(size, sector_size) : size;
}

int cli_draft_geometry(struct bc_layout *layout, const char *name, uint64_t *size, bool can_grow)
{
	uint64_t tail = opt_header.given ? 0 : BC_BAND_PAIR, unit = tail ? BC_BAND_SIZE : 1;
	uint64_t needed, room;
	int err;

	layout->sector_size = (uint32_t)opt_sector_size.number;
	layout->offset = opt_offset.number ?: tail;
	err = check_numbers(layout);
	if (err)
		return err;
	layout->size = least_area(layout->sector_size);
	needed = ROUND_UP(layout->offset + layout->size, unit) + tail;
	if (can_grow && opt_size.given)
		*size = MAX(*size, needed);
	if (*size < needed)
		return bc_fail(-ENODEV,
			       "%s is too small: it has %" PRIu64 " bytes, and the volume needs "
			       "%" PRIu64 "; %s",
			       name, *size, needed,
			       can_grow ? "give --size" : "use a larger device");
	room = ROUND_DOWN(*size, unit) - tail - layout->offset;
	if (!opt_size.given)
		layout->size = ROUND_DOWN(room, layout->sector_size);
	return 0;
}
