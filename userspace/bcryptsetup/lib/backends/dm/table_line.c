// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/backends/dm/table_line.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "base/error.h"
#include "base/text.h"
#include "lib/cipher/crypt_flags.h"
#include "lib/cipher/spec.h"
#include "lib/device/sysfs.h"

#define UUID_PREFIX "BCRYPT-"
#define UUID_DELEGATED "-L"
#define UUID_ENCRYPTING "-E"
#define UUID_DECRYPTING "-D"
#define UUID_RANDOM_BYTES 4

struct options {
	char text[256];
	unsigned int count;
};

static void add_flag(struct options *options, const char *name, bool set)
{
	size_t used = strlen(options->text);

	if (set && bc_text_format(options->text + used, sizeof(options->text) - used, " %s", name))
		options->count++;
}

static void add_number(struct options *options, const char *name, uint64_t value)
{
	char word[64];

	bc_text_format(word, sizeof(word), "%s:%" PRIu64, name, value);
	add_flag(options, word, value != 0);
}

int bc_dm_line_format(char line[BC_DM_LINE_MAX], const struct bc_layout *layout,
		      const struct bc_timeouts *timeouts, const struct bc_dm_source *source)
{
	struct options options = { 0 };
	char cipher[BC_CIPHER_TEXT_MAX];
	struct bc_cipher_spec spec;
	int err = bc_cipher_spec_parse(&spec, layout->cipher);

	if (err)
		return err;
	bc_cipher_spec_text(&spec, cipher);
	add_flag(&options, "allow_discards", layout->allow_discards);
	for (size_t i = 0; i < ARRAY_SIZE(bc_crypt_flags); i++)
		add_flag(&options, bc_crypt_flags[i].in_table, layout->crypt_flags >> i & 1);
	add_number(&options, "sector_size",
		   layout->sector_size == BC_SECTOR ? 0 : layout->sector_size);
	add_flag(&options, "iv_large_sectors", layout->iv_large_sectors);
	add_number(&options, "key_timeout", timeouts->key);
	add_number(&options, "idle_timeout", timeouts->idle);
	add_flag(&options, "on_timeout:fail", timeouts->fail);
	add_number(&options, "max_sleep", timeouts->max_sleep);
	bc_text_format(line, BC_DM_LINE_MAX, "%s %s %" PRIu64 " %u:%u %" PRIu64 " %u%s", cipher,
		       source->key, layout->iv_offset, major(source->device), minor(source->device),
		       layout->offset / BC_SECTOR, options.count, options.text);
	return 0;
}

static void take_number(const char *word, const char *prefix, uint64_t *value)
{
	const char *digits = bc_text_after(word, prefix);

	if (digits && bc_parse_number(digits, value))
		*value = 0;
}

static void parse_key(const char *word, struct bc_layout *layout, struct bc_dm_source *source)
{
	bool none = !strcmp(word, "-");

	if (word[0] == ':')
		layout->key.size = strtoul(word + 1, NULL, 10);
	else if (!none)
		layout->key.size = strlen(word) / 2;
	if (none || strstr(word, ":logon:"))
		bc_text_copy(source->key, sizeof(source->key), word);
}

/* As LUKS2 names it: the MAC where the cipher has one of its own, and otherwise "aead". */
static void take_integrity(struct bc_layout *layout)
{
	const char *mac = bc_text_after(layout->cipher, "capi:authenc(") ?: "aead";

	bc_text_format(layout->integrity.algorithm, sizeof(layout->integrity.algorithm), "%.*s",
		       (int)strcspn(mac, ","), mac);
}

bool bc_dm_line_parse(char *line, struct bc_mapping *mapping, struct bc_dm_source *source)
{
	struct bc_layout *layout = &mapping->layout;
	uint64_t sector_size = BC_SECTOR;
	char *words[5], *word;

	*source = (struct bc_dm_source){ 0 };
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		words[i] = strsep(&line, " ");
		if (!words[i])
			return false;
	}
	if (!bc_text_copy(layout->cipher, sizeof(layout->cipher), words[0]) ||
	    bc_parse_number(words[2], &layout->iv_offset) ||
	    !bc_parse_devno(words[3], &source->device) || bc_parse_size(words[4], &layout->offset))
		return false;
	parse_key(words[1], layout, source);

	while ((word = strsep(&line, " "))) {
		layout->allow_discards |= !strcmp(word, "allow_discards");
		for (size_t i = 0; i < ARRAY_SIZE(bc_crypt_flags); i++)
			layout->crypt_flags |= !strcmp(word, bc_crypt_flags[i].in_table) << i;
		layout->iv_large_sectors |= !strcmp(word, "iv_large_sectors");
		mapping->timeouts.fail |= !strcmp(word, "on_timeout:fail");
		if (bc_text_after(word, "integrity:"))
			take_integrity(layout);
		take_number(word, "sector_size:", &sector_size);
		take_number(word, "key_timeout:", &mapping->timeouts.key);
		take_number(word, "idle_timeout:", &mapping->timeouts.idle);
		take_number(word, "max_sleep:", &mapping->timeouts.max_sleep);
	}
	layout->sector_size = sector_size;
	return true;
}

void bc_dm_status_parse(char *line, struct bc_mapping *mapping)
{
	const char *word, *engine;

	/* Our module may go by the name crypt too. It has a status line, and dm-crypt has none. */
	mapping->has_counters = strstr(line, "engine=");
	mapping->module = mapping->has_counters ? "dm-bcrypt" : "dm-crypt";
	bc_text_copy(mapping->engine, sizeof(mapping->engine), mapping->module);
	while ((word = strsep(&line, " "))) {
		engine = bc_text_after(word, "engine=");
		if (engine)
			bc_text_copy(mapping->engine, sizeof(mapping->engine), engine);
		if (!strcmp(word, "state=locked"))
			mapping->state = BC_MAPPING_LOCKED;
		take_number(word, "encrypted=", &mapping->encrypted);
		take_number(word, "decrypted=", &mapping->decrypted);
		take_number(word, "errors=", &mapping->errors);
		take_number(word, "key_left=", &mapping->key_left);
		take_number(word, "idle_left=", &mapping->idle_left);
	}
}

static const char *uuid_mark(const struct bc_layout *layout)
{
	if (layout->conversion.operation == BC_ENCRYPT)
		return UUID_ENCRYPTING;
	if (layout->conversion.operation == BC_DECRYPT)
		return UUID_DECRYPTING;
	return layout->delegate.what[0] ? UUID_DELEGATED : "-";
}

int bc_dm_uuid_format(char *uuid, size_t size, const struct bc_layout *layout)
{
	const char *volume_uuid = layout->uuid;
	char hex[2 * UUID_RANDOM_BYTES + 1];
	uint8_t random[UUID_RANDOM_BYTES];
	int err = bc_random(random, sizeof(random));

	if (err)
		return err;
	bc_hex(hex, random, sizeof(random));
	/* Another format's header may hold any text there. */
	if (volume_uuid[strspn(volume_uuid, "0123456789abcdefABCDEF-")])
		volume_uuid = "";
	bc_text_format(uuid, size, UUID_PREFIX "%s%s%s%s%s", layout->type, uuid_mark(layout), hex,
		       *volume_uuid ? "-" : "", volume_uuid);
	return 0;
}

bool bc_dm_uuid_is_delegated(const char *uuid)
{
	return bc_text_after(uuid, UUID_PREFIX) && strstr(uuid, UUID_DELEGATED);
}

bool bc_dm_uuid_parse(const char *uuid, struct bc_mapping *mapping)
{
	const char *type = bc_text_after(uuid, UUID_PREFIX);
	const char *random = type ? strchr(type, '-') : NULL, *rest;

	if (!random)
		return false;
	if (bc_text_after(random, UUID_ENCRYPTING))
		mapping->layout.conversion.operation = BC_ENCRYPT;
	if (bc_text_after(random, UUID_DECRYPTING))
		mapping->layout.conversion.operation = BC_DECRYPT;
	rest = strchr(random + 1, '-');
	bc_text_format(mapping->type, sizeof(mapping->type), "%.*s", (int)(random - type), type);
	bc_text_copy(mapping->layout.uuid, sizeof(mapping->layout.uuid), rest ? rest + 1 : "");
	return true;
}
