// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Following a password change. The login's password has changed first, and the key is then replaced
 * in one step. So whatever fails, the old password or the new one opens the volume.
 */
#include <crypt.h>
#include <json.h>
#include <shadow.h>
#include <stdlib.h>
#include <string.h>

#include "helper.h"

static bool matches(const char *password, const char *hash)
{
	static struct crypt_data scratch;
	const char *result = crypt_r(password, hash, &scratch);
	bool same = result && !strcmp(result, hash);

	explicit_bzero(&scratch, sizeof(scratch));
	return same;
}

/* PAM does not tell whether the modules before us succeeded. For a local user, this does. */
static bool login_is_unchanged(const struct login_request *request)
{
	const struct spwd *entry = getspnam(request->user);

	return entry && matches(request->password, entry->sp_pwdp) &&
	       !matches(request->new_password, entry->sp_pwdp);
}

static int64_t number(json_object *row, const char *field)
{
	return json_object_get_int64(json_object_object_get(row, field));
}

/* The new key costs as much to guess as the old one, which is the `given` row of @keys. */
static struct bcs_enrol_params same_cost(json_object *keys)
{
	struct bcs_enrol_params enrol = { .struct_size = sizeof(enrol) };

	for (size_t i = 0; keys && i < json_object_array_length(keys); i++) {
		json_object *row = json_object_array_get_idx(keys, i);

		if (!json_object_get_boolean(json_object_object_get(row, "given")))
			continue;
		enrol.pbkdf = json_object_get_string(json_object_object_get(row, "pbkdf"));
		enrol.iterations = number(row, "iterations");
		enrol.memory_kib = number(row, "memory_bytes") / 1024;
		enrol.lanes = number(row, "lanes");
	}
	return enrol;
}

static enum bcs_status replace(struct bcs_volume *volume, struct bcs_key *old, struct bcs_key *new)
{
	struct bcs_enrol_params enrol;
	json_object *keys;
	char *text;
	enum bcs_status status = bcs_list_keys(volume, old, 0, &text);

	keys = status ? NULL : json_tokener_parse(text);
	enrol = same_cost(keys);
	status = status ?: bcs_change_key(volume, old, new, &enrol, 0, NULL);
	/* The new one has a slot of its own already. With no `confirm`, a last key would stay. */
	if (status == BCS_EXISTS)
		status = bcs_test_key(volume, new, 0, NULL) ?: bcs_remove_key(volume, old, 0, NULL);
	json_object_put(keys);
	free(text);
	return status;
}

/* NULL, or why the volume has not followed. */
static const char *follow(struct bcs_context *context, const struct login_request *request,
			  const char *device)
{
	struct bcs_key *old = NULL, *new = NULL;
	struct bcs_volume *volume = NULL;
	const char *fault = NULL;
	enum bcs_status status = login_volume_new(context, device, &volume);

	status = status ?: bcs_key_from_passphrase(context, request->new_password, &new);
	if (!status && request->password[0])
		status = bcs_key_from_passphrase(context, request->password, &old) ?:
				 replace(volume, old, new);
	/* All is well if the login has come back to a password that the volume has. */
	if (old ? status == BCS_WRONG_SECRET || status == BCS_REMOVED_KEY : !status) {
		status = bcs_test_key(volume, new, 0, NULL);
		if (status == BCS_WRONG_SECRET || status == BCS_REMOVED_KEY)
			fault = old ? "the old password is not one of its keys" :
				      "the old password was not given";
	}
	bcs_key_free(old);
	bcs_key_free(new);
	bcs_volume_free(volume);
	return fault ?: status ? bcs_message(context) : NULL;
}

void login_change_password(struct bcs_context *context, struct login_request *request)
{
	const char *volume = request->settings.volume, *fault;
	char device[PATH_MAX];

	if (!request->new_password[0] || login_is_unchanged(request)) {
		login_say("%s keeps its keys, since the login has no new password", volume);
	} else if ((fault = login_root_path(volume, device) ?: follow(context, request, device))) {
		login_say("%s has not followed the change: %s", volume, fault);
		login_say(
			"keep the password that opened it, and have root run `bcryptsetup change-key %s`",
			volume);
	}
	login_answer(request);
}
