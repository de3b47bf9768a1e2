// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <utf8proc.h>

#include "base/error.h"
#include "base/text.h"
#include "lib/boot/tab.h"
#include "lib/mapping/mapping.h"

#define BLANKS " \t"
#define STACK_DEPTH_MAX 8
#define UUID_LENGTH 36

struct parser {
	struct bc_tab *tab;
	struct bc_tab_entry entry;
	char *rest; /* of the line */
	bool more_options; /* the last word ended at a comma */
	bool bad, out_of_memory;
};

/* Once a line is bad, the rest of its faults may be mere consequences, and are not noted. */
static BC_PRINTF(3, 4) void note(struct parser *parser, enum bc_tab_verdict verdict,
				 const char *format, ...)
{
	struct bc_tab *tab = parser->tab;
	char cause[BC_MESSAGE_MAX / 2], *text;
	struct bc_tab_note *notes;
	va_list args;

	if (parser->bad)
		return;
	parser->bad = verdict == BC_TAB_BAD;
	va_start(args, format);
	vsnprintf(cause, sizeof(cause), format, args);
	va_end(args);

	notes = reallocarray(tab->notes, tab->note_count + 1, sizeof(*notes));
	if (notes)
		tab->notes = notes;
	if (!notes || asprintf(&text, "%s:%u: %s%s", tab->path, parser->entry.line, cause,
			       parser->bad ? " (line skipped)" : "") < 0) {
		parser->out_of_memory = true;
		return;
	}
	notes[tab->note_count++] =
		(struct bc_tab_note){ parser->entry.line, verdict, parser->entry.name, text };
}

#define reject(parser, ...) note(parser, BC_TAB_BAD, __VA_ARGS__)
#define flaw(parser, ...) note(parser, BC_TAB_FLAWED, __VA_ARGS__)
#define warn(parser, ...) note(parser, BC_TAB_WARNING, __VA_ARGS__)

static bool is_plain_text(const char *text, size_t size)
{
	while (size) {
		utf8proc_int32_t point;
		utf8proc_ssize_t length =
			utf8proc_iterate((const uint8_t *)text, (utf8proc_ssize_t)size, &point);

		/* systemd counts the noncharacters as invalid too. */
		if (length < 0 || utf8proc_category(point) == UTF8PROC_CATEGORY_CC ||
		    (point & 0xfffe) == 0xfffe || (point >= 0xfdd0 && point <= 0xfdef))
			return false;
		text += length;
		size -= length;
	}
	return true;
}

static bool is_octal_byte(const char *digits)
{
	return digits[0] >= '0' && digits[0] <= '3' && strspn(digits + 1, "01234567") >= 2;
}

/*
 * One byte, written as itself, as \ooo, as Debian's \0ooo or as "\,". Where both octal forms fit,
 * the shorter would give a control character, which no field may hold.
 */
static char take_byte(char **in)
{
	const char *at = *in;

	if (at[0] == '\\' && is_octal_byte(at + 1)) {
		at += at[1] == '0' && is_octal_byte(at + 2) ? 2 : 1;
		*in += at + 3 - *in;
		return (char)((at[0] - '0') << 6 | (at[1] - '0') << 3 | (at[2] - '0'));
	}
	*in += at[0] == '\\' && at[1] == ',';
	return *(*in)++;
}

/* Decode in place up to one of @ends. A quote opens only at the start or after an equals sign. */
static char *take_word(struct parser *parser, const char *ends)
{
	char *word = parser->rest, *in = word, *out = word, quote = 0;

	while (*in && (quote || !strchr(ends, *in))) {
		if (quote && *in == quote) {
			quote = 0;
			in++;
		} else if (!quote && strchr("\"'", *in) && (out == word || out[-1] == '=')) {
			quote = *in++;
		} else {
			*out++ = take_byte(&in);
		}
	}
	parser->more_options = *in == ',';
	parser->rest = in + (*in != '\0');
	*out = '\0';
	if (quote)
		reject(parser, "a quote is not closed");
	else if (out - word > BC_TAB_FIELD_MAX)
		reject(parser, "a field is longer than %d bytes", BC_TAB_FIELD_MAX);
	else if (!is_plain_text(word, out - word))
		reject(parser, "a field has a control character, or is not UTF-8");
	return word;
}

static bool has_field(struct parser *parser)
{
	parser->rest += strspn(parser->rest, BLANKS);
	return !parser->bad && *parser->rest && *parser->rest != '#';
}

static char *take_field(struct parser *parser)
{
	return has_field(parser) ? take_word(parser, BLANKS) : NULL;
}

static void check_name(struct parser *parser, const char *name)
{
	const struct bc_tab_entry *earlier = bc_tab_find(parser->tab, name);

	if (bc_mapping_check_spelling(name))
		reject(parser, "%s", bc_error_message());
	else if (earlier)
		reject(parser, "the name %s is taken by line %u", name, earlier->line);
}

static bool leads_back(const struct parser *parser, const char *device)
{
	for (int depth = 0; device && depth < STACK_DEPTH_MAX; depth++) {
		const char *name = bc_text_after(device, "/dev/mapper/");
		const struct bc_tab_entry *below = name ? bc_tab_find(parser->tab, name) : NULL;

		if (name && !strcmp(name, parser->entry.name))
			return true;
		device = below ? below->device : NULL;
	}
	return false;
}

static void check_device(struct parser *parser, char *device, bool has_files)
{
	if (leads_back(parser, device)) {
		reject(parser,
		       "%s is, or lies in, this volume's own cleartext; name another device",
		       device);
	} else if (bc_text_after(device, "UUID=") || bc_text_after(device, "PARTUUID=")) {
		char *uuid = strchr(device, '=') + 1;
		/* udev's links have the short serial numbers of FAT and NTFS in capitals. */
		bool capitals = has_files && device[0] == 'U' && strlen(uuid) != UUID_LENGTH;

		if (!*uuid || uuid[strspn(uuid, "0123456789abcdefABCDEF-")])
			reject(parser, "\"%s\" is no UUID; see `lsblk -o +UUID,PARTUUID`", uuid);
		for (; *uuid; uuid++)
			*uuid = (char)(capitals ? toupper : tolower)((unsigned char)*uuid);
	} else if (bc_text_after(device, "LABEL=") || bc_text_after(device, "PARTLABEL=")) {
		if (!strchr(device, '=')[1])
			reject(parser, "%s needs a value", device);
	} else if (bc_tab_path_fault(device)) {
		reject(parser, "the device \"%s\" %s%s", device, bc_tab_path_fault(device),
		       device[0] == '/' ? "" : ", UUID=, LABEL=, PARTUUID= or PARTLABEL=");
	}
}

static void check_device_of(struct parser *parser, char *file)
{
	struct bc_tab_place place;

	if (bc_tab_place_parse(&place, file))
		check_device(parser, file + (place.device - file), true);
	else if (strstr(file, ":/"))
		warn(parser, "%s is taken as one path, since a device must be in /dev or a tag",
		     file);
}

static void add_tcrypt_key_file(struct parser *parser, const char *file)
{
	struct bc_tab_entry *entry = &parser->entry;

	if (entry->tcrypt_key_file_count == BC_TAB_TCRYPT_KEY_FILES_MAX)
		reject(parser, "tcrypt-keyfile can be given %d times at most",
		       BC_TAB_TCRYPT_KEY_FILES_MAX);
	else
		entry->tcrypt_key_files[entry->tcrypt_key_file_count++] = file;
}

static void pass_over_option(struct parser *parser, const char *name)
{
	if (bc_tab_option_lack(name))
		flaw(parser, "the option %s is not supported; %s", name, bc_tab_option_lack(name));
	else if (!bc_tab_option_is_idle(name))
		warn(parser, "unknown option \"%s\" is ignored; see bcrypttab(5)", name);
}

static void take_option(struct parser *parser)
{
	char *name = take_word(parser, BLANKS ","), *value = strchr(name, '=');
	const char *fault;
	int id;

	if (value)
		*value++ = '\0';
	id = bc_tab_option_find(name);
	if (id < 0) {
		pass_over_option(parser, name);
		return;
	}
	fault = bc_tab_option_fault(&bc_tab_options[id], value);
	if (!fault && value && bc_tab_options[id].value == BC_TAB_FILE)
		check_device_of(parser, value);
	if (!fault && bc_tab_options[id].value == BC_TAB_SWITCH) {
		parser->entry.options[id] = bc_tab_is_no(value) ? NULL : "";
		return;
	}
	if (!fault && value && parser->entry.options[id] &&
	    strcmp(value, parser->entry.options[id]) != 0)
		fault = "is given twice; keep one";
	if (fault)
		note(parser, bc_tab_options[id].dispensable ? BC_TAB_WARNING : BC_TAB_BAD,
		     "the option %s %s", name, fault);
	else if (id == BC_TAB_TCRYPT_KEYFILE)
		add_tcrypt_key_file(parser, value);
	else
		parser->entry.options[id] = value ? value : "";
}

static bool is_random(const char *key)
{
	return key && (!strcmp(key, "/dev/urandom") || !strcmp(key, "/dev/random"));
}

static enum bc_tab_kind decide_kind(struct parser *parser, const char *key)
{
	const char **options = parser->entry.options;
	int formats = !!options[BC_TAB_LUKS] + !!options[BC_TAB_PLAIN] + !!options[BC_TAB_TCRYPT] +
		      !!options[BC_TAB_BITLK] + !!options[BC_TAB_FVAULT2];

	if (formats > 1)
		reject(parser, "give only one of luks, plain, tcrypt, bitlk and fvault2");
	if (is_random(key) && (!options[BC_TAB_SWAP] || options[BC_TAB_LUKS]))
		reject(parser, "a random key needs the option swap, and no luks");
	if (options[BC_TAB_SWAP] && (is_random(key) || (!key && !formats)))
		return BC_TAB_FOR_SWAP;
	if (options[BC_TAB_SWAP])
		warn(parser, "swap is ignored, since a volume with a key is never formatted; "
			     "run mkswap on it once and list it in /etc/fstab");
	options[BC_TAB_SWAP] = NULL;
	if (!formats && (options[BC_TAB_TCRYPT_HIDDEN] || options[BC_TAB_VERACRYPT_PIM] ||
			 parser->entry.tcrypt_key_file_count))
		options[BC_TAB_TCRYPT] = "";
	if (options[BC_TAB_PLAIN])
		return BC_TAB_FOR_PLAIN;
	if (options[BC_TAB_BITLK] || options[BC_TAB_FVAULT2])
		return BC_TAB_FOR_DESKTOP;
	return options[BC_TAB_TCRYPT] ? BC_TAB_FOR_TCRYPT : BC_TAB_FOR_HEADER;
}

static void ignore_option(struct parser *parser, int id, const char *when)
{
	if (parser->entry.options[id])
		warn(parser, "the option %s is ignored %s", bc_tab_options[id].name, when);
	parser->entry.options[id] = NULL;
}

static void settle_tcrypt_key_files(struct parser *parser, enum bc_tab_kind kind)
{
	struct bc_tab_entry *entry = &parser->entry;

	if (entry->tcrypt_key_file_count && kind != BC_TAB_FOR_TCRYPT) {
		warn(parser, "the option tcrypt-keyfile is ignored for this kind of volume");
		entry->tcrypt_key_file_count = 0;
	}
	/* Named both ways, it is a key file and not the passphrase. */
	for (size_t i = 0; entry->key_file && i < entry->tcrypt_key_file_count; i++)
		if (!strcmp(entry->key_file, entry->tcrypt_key_files[i]))
			entry->key_file = NULL;
}

/* Options that suit the kind of volume, but not the rest of the line. */
static void check_key_sources(struct parser *parser)
{
	const char **options = parser->entry.options, *key = parser->entry.key_file;
	struct bc_tab_place place;

	if (!bc_tab_place_parse(&place, key) && !bc_tab_is_node(place.file))
		ignore_option(parser, BC_TAB_KEYFILE_TIMEOUT, "unless the key is on a device");
	if (!key) {
		ignore_option(parser, BC_TAB_KEYFILE_OFFSET, "without a key file");
		ignore_option(parser, BC_TAB_KEYFILE_SIZE, "without a key file");
	}
	if (options[BC_TAB_TCRYPT] &&
	    (options[BC_TAB_KEYFILE_OFFSET] || options[BC_TAB_KEYFILE_SIZE]))
		reject(parser,
		       "keyfile-offset and keyfile-size do not apply to tcrypt; leave them out");
	if (options[BC_TAB_LUKS] && options[BC_TAB_FACTOR_FILE])
		reject(parser, "a LUKS key has no second factor; leave out luks or factor-file");
	if (key && options[BC_TAB_KEY_COMMAND])
		flaw(parser, "key-command does not go with a key file; write none for the key");
	if (key && options[BC_TAB_PLAIN] && !strcmp(key, "/dev/null"))
		reject(parser, "/dev/null holds no key; write none to be asked");
}

/* LUKS2's plugins find their own device, so only "auto" can be honoured. */
static void check_luks_tokens(struct parser *parser)
{
	const char **options = parser->entry.options;
	int count = 0;

	for (int id = BC_TAB_TPM2_DEVICE; id <= BC_TAB_PKCS11_URI; id++) {
		if (options[id] && strcmp(options[id], "auto") != 0)
			flaw(parser,
			     "%s takes only auto for LUKS; write that, or use /etc/crypttab",
			     bc_tab_options[id].name);
		count += !!options[id];
	}
	if (count > 1)
		flaw(parser, "for LUKS, give only one of tpm2-device, fido2-device and pkcs11-uri");
	ignore_option(parser, BC_TAB_TPM2_SIGNATURE, "for LUKS");
	ignore_option(parser, BC_TAB_TOKEN_TIMEOUT, "for LUKS");
}

static void check_tokens(struct parser *parser, enum bc_tab_kind kind)
{
	const char **options = parser->entry.options, *fido2 = options[BC_TAB_FIDO2_DEVICE];

	if (options[BC_TAB_LUKS] || options[BC_TAB_PKCS11_URI])
		check_luks_tokens(parser);
	else if (fido2 && fido2[0] != '/' && strcmp(fido2, "auto") != 0)
		flaw(parser, "fido2-device takes auto or a path such as /dev/hidraw0");
	if (!bc_tab_number(options[BC_TAB_TOKEN_TIMEOUT], 1))
		ignore_option(parser, BC_TAB_TOKEN_TIMEOUT, "unless it sets a limit, such as 1min");
	if (options[BC_TAB_HEADLESS] && kind != BC_TAB_FOR_HEADER && kind != BC_TAB_FOR_SWAP &&
	    !options[BC_TAB_KEY_COMMAND] &&
	    (!parser->entry.key_file ||
	     (kind == BC_TAB_FOR_TCRYPT && !parser->entry.tcrypt_key_file_count)))
		flaw(parser,
		     "this line needs a passphrase, which headless forbids; give a key file");
}

static void settle_key_and_options(struct parser *parser, char *key)
{
	struct bc_tab_entry *entry = &parser->entry;
	enum bc_tab_kind kind;

	if (key && (!strcmp(key, "none") || !strcmp(key, "-")))
		key = NULL;
	if (key && bc_tab_file_fault(key))
		reject(parser, "the key file \"%s\" %s%s", key, bc_tab_file_fault(key),
		       key[0] == '/' ? "" : "; write none to be asked");
	else if (key)
		check_device_of(parser, key);
	kind = decide_kind(parser, key);
	entry->key_file = kind == BC_TAB_FOR_SWAP ? NULL : key;
	if (kind == BC_TAB_FOR_PLAIN && key && entry->options[BC_TAB_HASH] &&
	    strcmp(entry->options[BC_TAB_HASH], "plain") != 0)
		reject(parser,
		       "systemd hashes a plain key file and cryptdisks does not, so hash= could "
		       "give a wrong key; give the key itself, and no hash=");

	for (int id = 0; id < BC_TAB_OPTION_COUNT; id++)
		if (!(bc_tab_options[id].kinds & kind))
			ignore_option(parser, id, "for this kind of volume");
	settle_tcrypt_key_files(parser, kind);
	check_key_sources(parser);
	check_tokens(parser, kind);
	if (kind == BC_TAB_FOR_SWAP && entry->options[BC_TAB_LOCK_ON_SLEEP])
		flaw(parser, "%s is swap, which lock-on-sleep would hang; leave that option out",
		     entry->name);
}

static void parse_line(struct parser *parser)
{
	struct bc_tab *tab = parser->tab;
	struct bc_tab_entry *entries;
	char *device, *key;

	parser->entry.name = take_field(parser);
	if (!parser->entry.name)
		return;
	check_name(parser, parser->entry.name);
	parser->entry.device = device = take_field(parser);
	if (device)
		check_device(parser, device, false);
	else
		reject(parser, "the device is missing; write NAME DEVICE [KEY [OPTIONS]]");
	key = take_field(parser);
	if (has_field(parser)) {
		do
			take_option(parser);
		while (parser->more_options && !parser->bad);
	}
	if (has_field(parser))
		reject(parser,
		       "too many fields; join options with commas, and write \\040 for a space");
	settle_key_and_options(parser, key);
	if (parser->bad)
		return;

	entries = reallocarray(tab->entries, tab->count + 1, sizeof(*entries));
	if (!entries) {
		parser->out_of_memory = true;
		return;
	}
	tab->entries = entries;
	entries[tab->count++] = parser->entry;
}

int bc_tab_parse(struct bc_tab *tab, const char *path, const void *text, size_t size)
{
	char *at, *end;

	*tab = (struct bc_tab){ .path = path };
	if (size > BC_TAB_SIZE_MAX)
		return bc_fail(-EFBIG, "%s is larger than %s; is it the right file?", path,
			       bc_size_text(BC_TAB_SIZE_MAX).text);
	at = tab->fields = malloc(size + 1);
	if (!at)
		return bc_fail_memory();
	end = mempcpy(at, text, size);
	*end = '\0';
	if (bc_text_after(at, "\xff\xfe") || bc_text_after(at, "\xfe\xff"))
		return bc_fail(-EILSEQ, "%s is in UTF-16; save it as UTF-8", path);

	for (unsigned int line = 1; at < end; line++) {
		struct parser parser = { .tab = tab, .entry.line = line, .rest = at };

		/* On any line, since files get joined. */
		if (bc_text_after(at, "\xef\xbb\xbf"))
			parser.rest += 3;
		for (; at < end && *at != '\n' && *at != '\r'; at++)
			if (!*at)
				reject(&parser, "there is a NUL byte; save the file as UTF-8");
		if (at[0] == '\r' && at[1] == '\n')
			*at++ = '\0';
		*at++ = '\0';
		parse_line(&parser);
		if (parser.out_of_memory)
			return bc_fail_memory();
	}
	return 0;
}
