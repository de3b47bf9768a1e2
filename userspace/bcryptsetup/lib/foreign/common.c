// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/foreign/common.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "engine/iv.h"
#include "lib/base/error.h"
#include "lib/base/text.h"
#include "lib/cipher/spec.h"

static char complaint[BC_MESSAGE_MAX / 2];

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

static void start_listening(void)
{
	complaint[0] = '\0';
	crypt_set_log_callback(NULL, keep_complaint, NULL);
}

int bc_cryptsetup_init(struct crypt_device **context, const char *path)
{
	int err;

	start_listening();
	/*
	 * With locking on, merely loading a LUKS2 header rewrites a damaged or stale copy of it. The
	 * locks need root, too. A header read during a change fails its checksum, so none is misread.
	 */
	crypt_metadata_locking(NULL, 0);
	*context = NULL;
	err = crypt_init(context, path);
	if (err)
		return bc_fail(err == -ENOMEM ? err : -ENODEV, "%s: %s",
			       path ? path : "libcryptsetup", bc_cryptsetup_reason(err));
	return 0;
}

const char *bc_cryptsetup_reason(int err)
{
	return complaint[0] ? complaint : strerror(-err);
}

int bc_foreign_line_read(struct bc_secret *line, uint64_t offset, size_t size)
{
	char *bytes;
	int err;

	start_listening();
	err = crypt_keyfile_device_read(NULL, NULL, &bytes, &size, offset, size,
					CRYPT_KEYFILE_STOP_EOL);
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
