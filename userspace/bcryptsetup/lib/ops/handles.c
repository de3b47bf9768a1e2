// SPDX-License-Identifier: GPL-2.0-or-later
/* The handles for volumes and keys: checked copies of what the client gave. */
#include <stdlib.h>
#include <string.h>

#include "lib/codec/slots.h"
#include "lib/foreign/luks_token.h"
#include "lib/foreign/tcrypt_unlock.h"
#include "lib/ops/call.h"

/* The key comes first, so the client's pointer is to this too. */
struct key_handle {
	struct bcs_key key;
	struct bc_strings strings;
	struct bc_secret secret;
};

int bc_params_check_cipher(uint32_t key_bits, uint32_t sector_size)
{
	if (key_bits % 8 || key_bits > 8 * BCS_VOLUME_KEY_MAX)
		return bc_fail(-EINVAL, "{key_bits} takes a multiple of 8 up to %d, not %u",
			       8 * BCS_VOLUME_KEY_MAX, key_bits);
	if (sector_size &&
	    (sector_size < BC_SECTOR || sector_size > 4096 || (sector_size & (sector_size - 1))))
		return bc_fail(-EINVAL, "{sector_size} takes 512, 1024, 2048 or 4096, not %u",
			       sector_size);
	return 0;
}

int bc_params_take_volume(struct bcs_volume_params *ours, const struct bcs_volume_params *theirs)
{
	int err = bc_params_take(ours, theirs);

	if (!err)
		err = bc_format_check_type(ours->type);
	if (!err)
		err = bc_params_check_cipher(ours->key_bits, ours->sector_size);
	if (err)
		return err;
	if (ours->offset > INT64_MAX || ours->size > INT64_MAX || ours->skip > INT64_MAX ||
	    ours->veracrypt_pim > BC_TCRYPT_PIM_MAX)
		return bc_fail(-EINVAL, "{offset}, {size}, {skip} or {veracrypt_pim} is too large");
	if ((ours->partition_start && !ours->partition_size) || ours->partition_start % BC_SECTOR ||
	    MAX(ours->partition_start, ours->partition_size) > BC_VOLUME_SIZE_MAX)
		return bc_fail(-EINVAL, "{partition_start} takes a start and a length in whole "
					"sectors, as {bcs_scan()} gives them");
	if (ours->partition_size && ours->header)
		return bc_fail(-EINVAL, "give {partition_start} or {header}, not both");
	return 0;
}

static int make_volume(struct bcs_context *context, const struct bcs_volume_params *theirs,
		       struct bcs_volume **volume)
{
	struct bcs_volume_params params;
	struct bc_strings strings = { 0 };
	int err = bc_params_take_volume(&params, theirs);

	if (!err)
		err = bc_params_require(params.device, "device");
	if (err)
		return err;
	bc_strings_keep(&strings, &params.device);
	bc_strings_keep(&strings, &params.header);
	bc_strings_keep(&strings, &params.type);
	bc_strings_keep(&strings, &params.cipher);
	bc_strings_keep(&strings, &params.hash);
	*volume = strings.failed ? NULL : malloc(sizeof(**volume));
	if (!*volume) {
		bc_strings_free(&strings);
		return bc_fail_memory();
	}
	**volume = (struct bcs_volume){ context, params, strings, NULL };
	return 0;
}

enum bcs_status bcs_volume_new(struct bcs_context *context, const struct bcs_volume_params *params,
			       struct bcs_volume **volume)
{
	*volume = NULL;
	return BC_CALL(context, 0, 0, make_volume(context, params, volume));
}

void bcs_volume_free(struct bcs_volume *volume)
{
	if (!volume)
		return;
	if (volume->cleartext)
		bcs_lock(volume);
	bc_strings_free(&volume->strings);
	free(volume);
}

static int fill_key(struct key_handle *handle, const struct bcs_key_params *theirs)
{
	struct bcs_key_params *params = &handle->key.params;
	int err = bc_params_take(params, theirs);

	if (err)
		return err;
	if (params->secret && !params->secret_size && !params->secret_is_binary)
		params->secret_size = strlen(params->secret);
	if (params->secret && !params->secret_size)
		return bc_fail(-ENOKEY, "the secret is empty, and an empty one is refused");
	if (params->secret_size > BCS_KEY_FILE_MAX || params->key_file_size > BCS_KEY_FILE_MAX ||
	    params->key_file_offset > INT64_MAX)
		return bc_fail(-EMSGSIZE, "a key has at most 8 MiB; use a shorter one");
	if (params->slot >= BC_SLOTS || params->token_id >= BC_LUKS_TOKENS)
		return bc_fail(-EINVAL, "key slots go from 0 to %d, and tokens from 0 to %d",
			       BC_SLOTS - 1, BC_LUKS_TOKENS - 1);
	if ((params->slot && !params->has_slot) || (params->token_id && !params->has_token_id))
		return bc_fail(-EINVAL,
			       "{slot} needs {has_slot}, and {token_id} needs {has_token_id}");
	if (params->secret && bc_secret_copy(&handle->secret, params->secret, params->secret_size))
		return -ENOMEM;
	params->secret = handle->secret.data;
	bc_strings_keep(&handle->strings, &params->key_file);
	bc_strings_keep(&handle->strings, &params->key_command);
	bc_strings_keep(&handle->strings, &params->volume_key_file);
	bc_strings_keep(&handle->strings, &params->factor_file);
	bc_strings_keep(&handle->strings, &params->token_type);
	bc_strings_keep(&handle->strings, &params->tpm2_device);
	bc_strings_keep(&handle->strings, &params->tpm2_signature);
	bc_strings_keep(&handle->strings, &params->fido2_device);
	bc_strings_keep_list(&handle->strings, &params->share_files);
	bc_strings_keep_list(&handle->strings, &params->more_key_files);
	return handle->strings.failed ? bc_fail_memory() : 0;
}

static int make_key(const struct bcs_key_params *params, struct bcs_key **key)
{
	struct key_handle *handle = calloc(1, sizeof(*handle));
	int err;

	if (!handle)
		return bc_fail_memory();
	err = fill_key(handle, params);
	if (err)
		bcs_key_free(&handle->key);
	else
		*key = &handle->key;
	return err;
}

enum bcs_status bcs_key_new(struct bcs_context *context, const struct bcs_key_params *params,
			    struct bcs_key **key)
{
	*key = NULL;
	return BC_CALL(context, 0, 0, make_key(params, key));
}

enum bcs_status bcs_key_from_passphrase(struct bcs_context *context, const char *passphrase,
					struct bcs_key **key)
{
	const struct bcs_key_params params = { .struct_size = sizeof(params),
					       .secret = passphrase ?: "" };

	return bcs_key_new(context, &params, key);
}

void bcs_key_free(struct bcs_key *key)
{
	struct key_handle *handle = (struct key_handle *)key;

	if (!key)
		return;
	bc_key_forget(key);
	bc_secret_clear(&handle->secret);
	bc_strings_free(&handle->strings);
	free(handle);
}
