// SPDX-License-Identifier: GPL-2.0-or-later
/* A file of shares: one, however it is wrapped, or one a line. */
#include <stdio.h>

#include "lib/format/bytes.h"
#include "lib/format/result.h"
#include "lib/keys/shares.h"

static bool is_blank_or_comment(struct bc_secret line)
{
	size_t at = bc_keytext_spacing(line.data, line.size);

	return at == line.size || line.data[at] == '#';
}

/* With its LF, CRLF or CR. */
static struct bc_secret first_line(struct bc_secret text)
{
	for (size_t size = 1; size < text.size; size++)
		if (text.data[size - 1] == '\n' ||
		    (text.data[size - 1] == '\r' && text.data[size] != '\n'))
			return (struct bc_secret){ text.data, size };
	return text;
}

int bc_shares_add_file(struct bc_shares *shares, struct bc_secret text, const uint8_t *volume_id,
		       const char *path)
{
	int err = 0;

	if (bc_is_utf16(text.data, text.size))
		return bc_fail_as(BC_MISTYPED_SHARE, "%s is UTF-16; save it as UTF-8", path);
	if (bc_share_match(text) == BC_KEYTEXT_GOOD)
		return bc_shares_add(shares, text, volume_id, path);
	for (unsigned int number = 1; !err && text.size; number++) {
		struct bc_secret line = first_line(text);
		char name[BC_MESSAGE_MAX];

		if (!is_blank_or_comment(line)) {
			snprintf(name, sizeof(name), "%s, line %u,", path, number);
			err = bc_shares_add(shares, line, volume_id, name);
		}
		text.data += line.size;
		text.size -= line.size;
	}
	return err;
}
