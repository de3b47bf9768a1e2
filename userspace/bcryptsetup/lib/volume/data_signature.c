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
#define START_TYPE "dm-bcrypt-start"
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

static int host_on(const struct bc_volume *volume, struct bc_device *data,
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

/* The first bytes of ciphertext, as if they named a host. Blank unless they can only be this volume's. */
static struct bc_signature start_of(const struct bc_volume *volume, struct bc_device *data)
{
	struct bc_signature start = { 0 };
	uint8_t sector[BC_SECTOR];

	if (bc_device_read(data, sector, sizeof(sector), volume->header.data_offset) ||
	    !bc_sector_looks_random(sector))
		return start;
	bc_text_copy(start.type, sizeof(start.type), START_TYPE);
	bc_hex(start.uuid, sector, BC_ID_SIZE);
	return start;
}

bool bc_volume_knows_start(const struct bc_volume *volume, struct bc_device *data)
{
	const struct bc_signature start = start_of(volume, data);

	return start.type[0] && bc_volume_knows_host(volume, &start);
}

/* Many of each, since a sector that is mended, or renewed by release 1.0.0, loses its own. */
int bc_volume_place_notes(struct bc_volume *volume, const struct bc_signature *host,
			  struct bc_device *data)
{
	const struct bc_signature start = start_of(volume, data);
	const struct bc_signature *const hosts[] = { &no_host, host, &start, host };
	int err = 0;

	for (unsigned int position = 0; !err && position < BC_LOCKS; position++)
		err = make_note(bc_volume_lock(volume, position) + NOTE_AT, volume,
				hosts[position % ARRAY_SIZE(hosts)], position);
	return err;
}

bool bc_volume_noted_host(const struct bc_volume *volume, struct bc_device *data,
			  struct bc_signature *host)
{
	if (volume->header.kind != BC_KIND_HEADER_FILE || !bc_volume_keeps_notes(volume))
		return false;
	if (host_on(volume, data, host) || !bc_volume_knows_host(volume, host))
		*host = no_host;
	return true;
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

int bc_volume_note_host(struct bc_volume *volume, struct bc_device *data)
{
	struct bc_signature host;
	int err = host_on(volume, data, &host);

	if (err)
		return err;
	err = bc_volume_begin(volume) ?: bc_volume_place_notes(volume, &host, data);
	return bc_volume_end(volume, err ?: bc_volume_commit(volume, BC_COMMIT_ALL));
}
