// SPDX-License-Identifier: GPL-2.0-or-later
/* The changes that touch neither keys nor geometry. */
#include <string.h>

#include "base/text.h"
#include "lib/codec/bytes.h"
#include "lib/volume/internal.h"

int bc_label_check(const char *label)
{
	if (strlen(label) > BC_LABEL_MAX)
		return bc_fail(-EINVAL, "the label is too long: it has %zu bytes, and %d fit",
			       strlen(label), BC_LABEL_MAX);
	if (!bc_is_utf8((const uint8_t *)label, strlen(label)))
		return bc_fail(-EINVAL, "the label \"%s\" is not UTF-8", label);
	return 0;
}

int bc_volume_rename(struct bc_volume *volume, const uint8_t *uuid, const char *label)
{
	struct bc_header *header = &volume->header;
	int err = bc_label_check(label ?: "") ?: bc_volume_begin(volume);

	if (!err && uuid)
		memcpy(header->uuid, uuid, sizeof(header->uuid));
	if (!err && label)
		bc_text_copy(header->label, sizeof(header->label), label);
	return bc_volume_end(volume, err ?: bc_volume_commit(volume, BC_COMMIT_ANY));
}

int bc_volume_store_discards(struct bc_volume *volume, bool allow)
{
	int err;

	if (allow && volume->header.integrity)
		return bc_fail(-EINVAL, "%s has integrity, and so takes no discards",
			       volume->device->path);
	err = bc_volume_begin(volume);
	if (!err && allow != !!(volume->header.flags & BC_FLAG_DISCARDS)) {
		volume->header.flags ^= BC_FLAG_DISCARDS;
		err = bc_volume_commit(volume, BC_COMMIT_ANY);
	}
	return bc_volume_end(volume, err);
}

int bc_volume_finish(struct bc_volume *volume, uint64_t cleartext_size)
{
	int err = bc_volume_begin(volume);

	volume->header.flags &= ~BC_FLAG_UNFINISHED;
	volume->header.cleartext_size = cleartext_size;
	return bc_volume_end(volume, err ?: bc_volume_commit(volume, BC_COMMIT_ALL));
}

int bc_volume_repair(struct bc_volume *volume)
{
	return bc_volume_end(volume,
			     bc_volume_begin(volume) ?: bc_volume_heal(volume, BC_COMMIT_ALL));
}
