// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/foreign/libcryptsetup.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engine/iv.h"
#include "base/error.h"
#include "base/text.h"
#include "lib/cipher/spec.h"

static _Thread_local char complaint[BC_MESSAGE_MAX / 2];

static void keep_complaint(int level, const char *message, void *context)
{
	size_t length = strcspn(message, "\n");

	(void)context;
	/* The first names the cause; those after it only say what could then not be done. */
	if (level != CRYPT_LOG_ERROR || complaint[0])
		return;
	length -= length && message[length - 1] == '.';
	snprintf(complaint, sizeof(complaint), "%.*s", (int)length, message);
}

void bc_cryptsetup_listen(void)
{
	complaint[0] = '\0';
}

int bc_cryptsetup_init(struct crypt_device **context, const char *path)
{
	int err;

	bc_cryptsetup_listen();
	*context = NULL;
	err = BC_SERIAL(crypt_init(context, path));
	if (err)
		return bc_fail(err == -ENOMEM ? err : -ENODEV, "%s: %s",
			       path ? path : "libcryptsetup", bc_cryptsetup_reason(err));
	crypt_set_log_callback(*context, keep_complaint, NULL);
	return 0;
}

void bc_cryptsetup_free(struct crypt_device *context)
{
	bc_serial_begin();
	crypt_free(context);
	bc_serial_end();
}

const char *bc_cryptsetup_reason(int err)
{
	return complaint[0] ? complaint : strerror(-err);
}

struct dump {
	struct bc_dump_field *fields;
	size_t count;
};

/* Each line is one call, so a line break in a volume's text cannot forge another field. */
static void keep_field(int level, const char *line, void *context)
{
	const struct dump *dump = context;

	for (size_t i = 0; level == CRYPT_LOG_NORMAL && i < dump->count; i++) {
		struct bc_dump_field *field = &dump->fields[i];
		const char *value = bc_text_after(line, field->title);
		size_t length;

		if (!value || field->value[0])
			continue;
		value += strspn(value, " \t");
		length = strlen(value);
		length -= length && value[length - 1] == '\n';
		snprintf(field->value, sizeof(field->value), "%.*s", (int)length, value);
	}
}

void bc_cryptsetup_dump(struct crypt_device *context, struct bc_dump_field *fields, size_t count)
{
	crypt_set_log_callback(context, keep_field, &(struct dump){ fields, count });
	BC_SERIAL(crypt_dump(context));
	crypt_set_log_callback(context, keep_complaint, NULL);
}

uint64_t bc_dump_number(const struct bc_dump_field *field)
{
	return strtoull(field->value, NULL, 10);
}

uint32_t bc_cryptsetup_flags(const struct bc_layout *layout, bool read_only)
{
	return CRYPT_ACTIVATE_PRIVATE | (read_only ? CRYPT_ACTIVATE_READONLY : 0) |
	       (layout->allow_discards ? CRYPT_ACTIVATE_ALLOW_DISCARDS : 0);
}

/* Where libcryptsetup gives a bare errno or its own jargon, say what that means. */
static const char *known_cause(const struct bc_layout *layout, int err)
{
	if (strstr(complaint, "encrypt-on-write"))
		return "it encrypts only used space; open it in Windows";
	if (!layout->integrity.algorithm[0] || complaint[0])
		return NULL;
	if (err == -ENODEV)
		return "dm-integrity refuses it; check that it is complete, and see `dmesg`";
	return err == -EINVAL ? "its dm-integrity superblock may be missing; check the device" :
				NULL;
}

int bc_cryptsetup_mapped(const struct bc_layout *layout, int err)
{
	const char *cause = known_cause(layout, err);
	int ours = err == -ENOTSUP		   ? -EPROTONOSUPPORT :
		   err == -EBUSY || err == -ENOMEM ? err :
						     -EIO;

	if (err >= 0)
		return 0;
	if (cause)
		return bc_fail(ours, "libcryptsetup cannot map %s: %s", layout->delegate.what,
			       cause);
	return bc_fail(ours, "libcryptsetup cannot map %s (%s); `dmesg` may say more",
		       layout->delegate.what, bc_cryptsetup_reason(err));
}

static int map_loaded(const struct bc_layout *layout, const char *path, const char *name,
		      bool read_only)
{
	struct crypt_device *context = layout->delegate.state;

	bc_cryptsetup_listen();
	return bc_cryptsetup_mapped(
		layout, BC_SERIAL(crypt_set_data_device(context, path)) ?:
				BC_SERIAL(crypt_activate_by_volume_key(
					context, name, (const char *)layout->key.data,
					layout->key.size, bc_cryptsetup_flags(layout, read_only))));
}

static void free_context(void *context)
{
	bc_cryptsetup_free(context);
}

void bc_cryptsetup_delegate(struct bc_layout *layout, struct crypt_device **context)
{
	layout->delegate.map = map_loaded;
	layout->delegate.release = free_context;
	layout->delegate.state = *context;
	*context = NULL;
}

int bc_foreign_line_read(struct bc_secret *line, uint64_t offset, size_t size)
{
	struct crypt_device *context;
	char *bytes;
	int err = bc_cryptsetup_init(&context, NULL);

	if (err)
		return err;
	/* Not in a serial section: it may wait for long, and uses nothing global. */
	err = crypt_keyfile_device_read(context, NULL, &bytes, &size, offset, size,
					CRYPT_KEYFILE_STOP_EOL);
	bc_cryptsetup_free(context);
	if (err)
		return bc_fail(err == -ENOMEM ? err : -ENODATA,
			       "no passphrase was read (%s); type or pipe one",
			       bc_cryptsetup_reason(err));
	err = bc_secret_copy(line, bytes, size);
	crypt_safe_free(bytes);
	return err;
}

int bc_foreign_set_cipher(struct bc_layout *layout, const char *cipher, const char *name)
{
	struct bc_cipher_spec spec;

	if (bc_cipher_spec_parse(&spec, cipher) || (spec.iv[0] && !bcrypt_iv_find(spec.iv)))
		return bc_fail(-EPROTONOSUPPORT,
			       "%s: the cipher %s is not supported; use cryptsetup", name, cipher);
	bc_cipher_spec_text(&spec, layout->cipher);
	return 0;
}

int bc_foreign_fit(struct bc_layout *layout, const struct bc_device *data)
{
	uint64_t room = data->size - MIN(layout->offset, data->size);

	if (!layout->size)
		layout->size = ROUND_DOWN(room, layout->sector_size);
	if (!layout->size)
		return bc_fail(-ENODEV,
			       "%s has no whole sector from byte %" PRIu64
			       ", where the data starts; check that it is the right device",
			       data->path, layout->offset);
	if (layout->size > room)
		return bc_fail(-ENODEV,
			       "%s is too small for %" PRIu64 " bytes of data from byte %" PRIu64
			       "; check that it is the right device, and complete",
			       data->path, layout->size, layout->offset);
	return 0;
}
