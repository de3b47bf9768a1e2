// SPDX-License-Identifier: GPL-2.0-or-later
#include "libexec/token/tpm2/signature.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include <json-c/json.h>
#include <openssl/evp.h>

#include "base/error.h"
#include "base/text.h"

#define FILE_NAME "/tpm2-pcr-signature.json"

static const char *text_of(json_object *entry, const char *field)
{
	return json_object_get_string(json_object_object_get(entry, field)) ?: "";
}

static bool has_digest(json_object *entry, const char *field, const uint8_t *digest)
{
	char hex[2 * BC_SHA256_SIZE + 1];

	bc_hex(hex, digest, BC_SHA256_SIZE);
	return !strcasecmp(text_of(entry, field), hex);
}

static size_t length_of(json_object *list)
{
	return json_object_is_type(list, json_type_array) ? json_object_array_length(list) : 0;
}

static bool has_pcrs(json_object *entry, uint32_t wanted)
{
	json_object *list = json_object_object_get(entry, "pcrs");
	uint32_t pcrs = 0;

	for (size_t i = 0; i < length_of(list); i++)
		pcrs |= 1U << MIN((uint32_t)json_object_get_int(json_object_array_get_idx(list, i)),
				  BC_PCRS);
	return pcrs == wanted;
}

static bool take_signature(json_object *entry, struct bc_pcr_signature *wanted)
{
	uint8_t bytes[ROUND_UP(sizeof(wanted->signature.data), 3)];
	const char *text = text_of(entry, "sig");
	size_t length = strlen(text);
	int size = length < 4 || length > sizeof(bytes) / 3 * 4 ?
			   -1 :
			   EVP_DecodeBlock(bytes, (const uint8_t *)text, (int)length);

	/* It has counted the padding. */
	if (size > 0)
		size -= (text[length - 1] == '=') + (text[length - 2] == '=');
	if (size <= 0 || (size_t)size > sizeof(wanted->signature.data))
		return false;
	memcpy(wanted->signature.data, bytes, size);
	wanted->signature.size = size;
	return true;
}

int bc_pcr_signature_parse(const char *text, struct bc_pcr_signature *wanted)
{
	json_object *file = json_tokener_parse(bc_text_after(text, "\xef\xbb\xbf") ?: text);
	json_object *list = json_object_object_get(file, "sha256");
	int found = length_of(list) ? 0 : -EINVAL;

	for (size_t i = 0; !found && i < length_of(list); i++) {
		json_object *entry = json_object_array_get_idx(list, i);

		found = has_pcrs(entry, wanted->pcrs) && has_digest(entry, "pol", wanted->policy) &&
			has_digest(entry, "pkfp", wanted->fingerprint) &&
			take_signature(entry, wanted);
	}
	json_object_put(file);
	return found;
}

static int find_in(const char *path, struct bc_pcr_signature *wanted)
{
	char *text = calloc(1, BC_PCR_SIGNATURES_MAX + 2);
	FILE *file = text ? fopen(path, "re") : NULL;
	size_t size = file ? fread(text, 1, BC_PCR_SIGNATURES_MAX + 1, file) : 0;
	int found;

	if (!file || ferror(file))
		found = bc_fail_errno("cannot read the PCR signatures %.200s", path);
	else if (size > BC_PCR_SIGNATURES_MAX)
		found = bc_fail(-EMSGSIZE, "%.200s is over 1 MiB, too large for PCR signatures",
				path);
	else if ((found = bc_pcr_signature_parse(text, wanted)) < 0)
		bc_error_set(
			"%.200s is not the JSON, in UTF-8, that `systemd-measure sign` writes for "
			"the sha256 bank",
			path);
	if (file)
		fclose(file);
	free(text);
	return found;
}

int bc_pcr_signature_find(const char *path, struct bc_pcr_signature *wanted)
{
	/* The last is where a unified kernel image puts its own, in the initramfs. */
	static const char *const usual[] = { "/etc/systemd" FILE_NAME, "/run/systemd" FILE_NAME,
					     "/usr/lib/systemd" FILE_NAME, "/.extra" FILE_NAME };
	bool any = false;

	if (*path)
		return find_in(path, wanted);
	for (size_t i = 0; i < ARRAY_SIZE(usual); i++) {
		int found = find_in(usual[i], wanted);

		if (found && found != -ENOENT)
			return found;
		any |= !found;
	}
	return any ? 0 :
		     bc_fail(-ENOENT,
			     "the TPM needs signed PCR values, and there is no %s; name the file",
			     usual[0]);
}
