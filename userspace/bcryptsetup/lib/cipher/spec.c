// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/cipher/spec.h"

#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_,-:()"
#define COPY(field, text) bc_text_copy(field, sizeof(field), text)

/* End @text at its first @separator, and return what followed. */
static char *cut(char *text, int separator)
{
	char *at = strchr(text, separator);

	if (!at)
		return text + strlen(text);
	*at = '\0';
	return at + 1;
}

static bool parse_iv(struct bc_cipher_spec *spec, char *text)
{
	const char *hash = cut(text, ':');

	return COPY(spec->iv, strcmp(text, "encblkno") ? text : "encblkno8") &&
	       COPY(spec->iv_hash, hash) && !strcmp(text, "essiv") == (hash[0] != '\0');
}

static bool parse_capi(struct bc_cipher_spec *spec, char *name)
{
	char *dash = strrchr(name, '-'), *open;

	if (dash && !strchr(dash, ')')) {
		*dash = '\0';
		if (!parse_iv(spec, dash + 1))
			return false;
	}
	open = strchr(name, '(');
	if (!open || strchr(open + 1, '(') || strchr(name, '-') || name[strlen(name) - 1] != ')')
		return COPY(spec->cipher, name);
	name[strlen(name) - 1] = '\0';
	return COPY(spec->cipher, cut(name, '(')) && COPY(spec->mode, name);
}

static bool parse_classic(struct bc_cipher_spec *spec, char *cipher)
{
	char *mode = cut(cipher, '-'), *iv = cut(mode, '-');
	bool null = !strcmp(cipher, "null") || !strcmp(cipher, "cipher_null");

	if (strpbrk(cipher, ":()") || !COPY(spec->cipher, null ? "cipher_null" : cipher))
		return false;
	if (null && !*mode)
		return COPY(spec->mode, "ecb");
	if (!*iv && (!*mode || !strcmp(mode, "plain")))
		return COPY(spec->mode, "cbc") && COPY(spec->iv, "plain");
	return *mode && COPY(spec->mode, mode) && parse_iv(spec, iv) &&
	       (*iv || !strcmp(mode, "ecb"));
}

int bc_cipher_spec_parse(struct bc_cipher_spec *spec, const char *text)
{
	/* Completing a short form must still fit. */
	char copy[BC_CIPHER_TEXT_MAX - sizeof("-cbc-plain")];

	*spec = (struct bc_cipher_spec){ 0 };
	if (!text[strspn(text, NAME_CHARACTERS)] && COPY(copy, text) &&
	    (bc_text_after(copy, "capi:") ? parse_capi(spec, copy + strlen("capi:")) :
					    parse_classic(spec, copy)) &&
	    spec->cipher[0])
		return 0;
	return bc_fail(-EINVAL, "\"%s\" is not a cipher string; write cipher-mode-iv, as in %s",
		       text, BCS_DEFAULT_CIPHER " or aes-xts-plain64");
}

void bc_cipher_spec_text(const struct bc_cipher_spec *spec, char text[BC_CIPHER_TEXT_MAX])
{
	bc_text_format(text, BC_CIPHER_TEXT_MAX, "%s%s%s%s%s%s%s%s",
		       *spec->mode ? "" : "capi:", spec->cipher, *spec->mode ? "-" : "", spec->mode,
		       *spec->iv ? "-" : "", spec->iv, *spec->iv_hash ? ":" : "", spec->iv_hash);
}

bool bc_cipher_suits_dm_crypt(const struct bc_cipher_spec *spec)
{
	return !bc_text_after(spec->iv, "encblkno");
}
