// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/keys/key.h"

#include <limits.h>

#include "base/process.h"

bool bc_key_is_given(const struct bcs_key *key)
{
	const struct bcs_key_params *params = &key->params;

	return params->secret || params->key_file || params->key_command || params->share_files ||
	       params->factor_file || params->volume_key_file;
}

bool bc_key_chooses_token(const struct bcs_key *key)
{
	const struct bcs_key_params *params = &key->params;

	return params->token_only || params->tpm2_device || params->fido2_device ||
	       params->tpm2_signature || (params->token_type && !key->at_boot);
}

int bc_key_check_one_source(const struct bcs_key *key)
{
	const struct bcs_key_params *params = &key->params;
	const char *const sources[] = {
		params->secret ? "{secret}" : NULL,
		params->key_file ? "{key_file}" : NULL,
		params->key_command ? "{key_command}" : NULL,
		params->share_files ? "{share_files}" : NULL,
		params->volume_key_file ? "{volume_key_file}" : NULL,
		params->token_only ? "{token_only}" : NULL,
	};
	const char *first = NULL;

	if (params->more_key_files)
		return bc_fail(-EINVAL,
			       "only a tcrypt volume takes {more_key_files}; give one {key_file}");
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		if (sources[i] && first)
			return bc_fail(-EINVAL, "give one of %s and %s, not both",
				       bc_words_of(first), bc_words_of(sources[i]));
		first = sources[i] ?: first;
	}
	return 0;
}

void bc_key_ignore_reading(const struct bcs_key *key, const char *when)
{
	bc_ignore_setting(key->params.key_file_offset, "{key_file_offset}", when);
	bc_ignore_setting(key->params.key_file_size, "{key_file_size}", when);
	bc_ignore_setting(key->params.tries && !key->at_boot, "{tries}", when);
}

void bc_key_ignore_tokens(const struct bcs_key *key, const char *when)
{
	const struct bcs_key_params *params = &key->params;

	if (key->at_boot)
		return;
	bc_ignore_setting(params->token_only, "{token_only}", when);
	bc_ignore_setting(params->token_type, "{token_type}", when);
	bc_ignore_setting(params->tpm2_device, "{tpm2_device}", when);
	bc_ignore_setting(params->tpm2_signature, "{tpm2_signature}", when);
	bc_ignore_setting(params->fido2_device, "{fido2_device}", when);
	bc_ignore_setting(params->token_timeout, "{token_timeout}", when);
}

void bc_key_ignore(const struct bcs_key *key, const char *when)
{
	const struct bcs_key_params *params = &key->params;

	bc_ignore_setting(params->key_file, "{key_file}", when);
	bc_key_ignore_reading(key, when);
	bc_ignore_setting(params->timeout, "{timeout}", when);
	bc_ignore_setting(params->has_slot, "{slot}", when);
	bc_ignore_setting(params->factor_file, "{factor_file}", when);
	bc_ignore_setting(params->key_command, "{key_command}", when);
	bc_ignore_setting(params->share_files, "{share_files}", when);
	bc_key_ignore_tokens(key, when);
}

const char *bc_key_find_file(const struct bcs_key *key,
			     bool (*fits)(const char *path, const void *context),
			     const void *context)
{
	const struct bcs_key_params *params = &key->params;
	char program[PATH_MAX];
	bool runs = params->key_command &&
		    bc_process_find(params->key_command, program, sizeof(program));
	const struct {
		const char *setting;
		const char *const *paths;
	} files[] = {
		{ "{key_file}", (const char *const[]){ params->key_file, NULL } },
		{ "{key_file}", params->more_key_files },
		{ "{factor_file}", (const char *const[]){ params->factor_file, NULL } },
		{ "{share_files}", params->share_files },
		{ "{volume_key_file}", (const char *const[]){ params->volume_key_file, NULL } },
		{ "{key_command}", (const char *const[]){ runs ? program : NULL, NULL } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		for (const char *const *path = files[i].paths; path && *path; path++)
			if (fits(*path, context))
				return files[i].setting;
	return NULL;
}

void bc_key_forget(struct bcs_key *key)
{
	bc_secret_clear(&key->factor);
	bc_secret_clear(&key->tcrypt_pool);
}
