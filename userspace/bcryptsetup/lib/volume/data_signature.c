// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * With a detached header, the data's device may also hold something else, such as a partition
 * table. The format calls that the "host". If formatting was told to leave it there, the header has
 * a note of it, and finding it later is no sign of a wrong device. See "The host note" in
 * format-spec/header.md.
 */
#include <string.h>

#include "base/text.h"
#include "lib/volume/other_content.h"
#include "lib/volume/internal.h"

#define NOTE_LABEL "dm-bcrypt v1 host"
#define NOTE_AT BC_LOCK_USED /* where the filler starts */

static const struct bc_signature no_host;

int bc_volume_find_host(const struct bc_volume *found, struct bc_range data,
			struct bc_signature *host)
{
	const struct bc_header *outer = &found->header;
	int err = bc_content_at_risk(found->device, data.offset, host);

	if (!err && !host->type[0] && found->reference && outer->state == BC_STATE_LIVE &&
	    data.offset < bc_data_end(outer) && outer->data_offset < data.offset + data.length) {
		bc_text_copy(host->type, sizeof(host->type), BC_OUR_SIGNATURE);
		bc_hex(host->uuid, outer->volume_id, BC_ID_SIZE);
	}
	return err;
}

static int make_note(uint8_t note[BC_MAC_SIZE], const struct bc_volume *volume,
		     const struct bc_signature *host, unsigned int position)
{
	struct bc_master *master = &volume->keys->master;
	char text[sizeof(*host)];

	bc_text_format(text, sizeof(text), "%u %s %s", position, host->type, host->uuid);
	return bc_hkdf(master->subkey, master->key, sizeof(master->key), volume->header.volume_id, NOTE_LABEL) ?:
		       bc_hmac(note, master->subkey, BC_KEY_SIZE, (const uint8_t *)text,
			       strlen(text));
}

bool bc_volume_knows_host(const struct bc_volume *volume, const struct bc_signature *host)
{
	for (unsigned int position = 0; volume->keys && position < BC_LOCKS; position++) {
		const uint8_t *lock = bc_volume_intact_lock(volume, position);
		uint8_t note[BC_MAC_SIZE];

		if (lock && !make_note(note, volume, host, position) &&
		    !memcmp(note, lock + NOTE_AT, sizeof(note)))
			return true;
	}
	return false;
}

bool bc_volume_keeps_notes(const struct bc_volume *volume)
{
	return bc_volume_knows_host(volume, &no_host);
}

/* Many of each, since a sector that is mended, or renewed by release 1.0.0, loses its own. */
int bc_volume_place_notes(struct bc_volume *volume, const struct bc_signature *host)
{
	int err = 0;

	for (unsigned int position = 0; !err && position < BC_LOCKS; position++)
		err = make_note(bc_volume_lock(volume, position) + NOTE_AT, volume,
				position % 2 ? host : &no_host, position);
	return err;
}

int bc_volume_renew_sector(struct bc_volume *volume, unsigned int position)
{
	uint8_t note[BC_MAC_SIZE], *lock = bc_volume_lock(volume, position);
	int err;

	memcpy(note, lock + NOTE_AT, sizeof(note));
	err = bc_random(lock, BC_LOCK_SIZE);
	if (volume->header.kind == BC_KIND_HEADER_FILE)
		memcpy(lock + NOTE_AT, note, sizeof(note));
	return err;
}

int bc_volume_host_on(const struct bc_volume *volume, struct bc_device *data,
		      struct bc_signature *host)
{
	struct bc_range range = { volume->header.data_offset, volume->header.data_size };
	struct bc_volume *found;
	int err = bc_volume_new(&found, data, NULL) ?: bc_volume_survey(found);

	if (!err)
		err = bc_volume_find_host(found, range, host);
	bc_volume_free(found);
	return err;
}

int bc_volume_note_host(struct bc_volume *volume, struct bc_device *data)
{
	struct bc_signature host;
	int err = bc_volume_host_on(volume, data, &host);

	if (err)
		return err;
	err = bc_volume_begin(volume) ?: bc_volume_place_notes(volume, &host);
	return bc_volume_end(volume, err ?: bc_volume_commit(volume, BC_COMMIT_ALL));
}
