// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/foreign/token_plugin.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/openssl_errors.h"
#include "base/text.h"
#include "lib/foreign/libcryptsetup.h"

/* NULL if the plugin lacks it. */
#define FUNCTION(plugin, type, name) ((type)dlvsym(plugin, name, CRYPT_TOKEN_ABI_VERSION1))

static bool is_valid(void *plugin, struct crypt_device *context, int id)
{
	crypt_token_validate_func validate =
		FUNCTION(plugin, crypt_token_validate_func, CRYPT_TOKEN_ABI_VALIDATE);
	const char *json;

	return crypt_token_json_get(context, id, &json) >= 0 &&
	       (!validate || !validate(context, json));
}

static void discard(void *plugin, char *bytes, size_t size)
{
	crypt_token_buffer_free_func release =
		FUNCTION(plugin, crypt_token_buffer_free_func, CRYPT_TOKEN_ABI_BUFFER_FREE);

	if (release) {
		release(bytes, size);
		return;
	}
	explicit_bzero(bytes, size);
	free(bytes);
}

static int ask(void *plugin, struct crypt_device *context, int id, const struct bc_secret *pin,
	       struct bc_secret *passphrase)
{
	crypt_token_open_func without_pin =
		FUNCTION(plugin, crypt_token_open_func, CRYPT_TOKEN_ABI_OPEN);
	crypt_token_open_pin_func with_pin =
		FUNCTION(plugin, crypt_token_open_pin_func, CRYPT_TOKEN_ABI_OPEN_PIN);
	char *bytes = NULL;
	size_t size = 0;
	int err = -ENOENT;

	if (pin && with_pin)
		err = with_pin(context, id, (const char *)pin->data, pin->size, &bytes, &size,
			       NULL);
	else if (!pin && without_pin)
		err = without_pin(context, id, &bytes, &size, NULL);
	/* EPERM would mean a wrong passphrase for the key slot, which the plugin has not tried. */
	if (err)
		return err > 0 || err == -EPERM ? -ENOENT : err;
	err = bc_secret_copy(passphrase, bytes, size);
	discard(plugin, bytes, size);
	return err;
}

int bc_plugin_ask(const struct bc_luks *luks, const struct bc_token *token,
		  const struct bc_secret *pin, struct bc_secret *passphrase)
{
	BC_OPENSSL_SCOPE;
	char path[PATH_MAX];
	void *plugin;
	int err = -ENOENT;

	bc_text_format(path, sizeof(path), "%s/libcryptsetup-token-%s.so",
		       crypt_token_external_path() ?: "", token->type);
	/*
	 * The type comes from an untrusted header, so use only a plugin that libcryptsetup has
	 * loaded.
	 */
	plugin = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
	if (!plugin)
		return err;
	if (is_valid(plugin, luks->context, token->id))
		err = ask(plugin, luks->context, token->id, pin, passphrase);
	dlclose(plugin);
	return err;
}
