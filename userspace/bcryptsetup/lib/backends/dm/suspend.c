// SPDX-License-Identifier: GPL-2.0-or-later
/* Taking the key from a live mapping, and giving it back. */
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "lib/backends/dm/backend.h"
#include "lib/backends/dm/keyring.h"

/*
 * The crypt target takes any key after a wipe, whichever module serves it, and a wrong one would
 * ruin the volume. So we keep the old key's reference, which contains its digest, as a symbolic
 * link in this folder.
 */
#define NOTE_FOLDER "/run/bcryptsetup-locked"

static struct bc_short_text note_path(const struct bc_mapping *mapping)
{
	struct bc_short_text path;

	snprintf(path.text, sizeof(path.text), NOTE_FOLDER "/%u", minor(mapping->devno));
	return path;
}

static int note_key(const struct bc_mapping *mapping)
{
	struct bc_dm_source source;
	int err = bc_dm_find_source(mapping, &source);

	if (err)
		return err;
	unlink(note_path(mapping).text);
	if ((mkdir(NOTE_FOLDER, 0700) && errno != EEXIST) ||
	    symlink(source.key, note_path(mapping).text))
		return bc_fail_errno("cannot write to " NOTE_FOLDER);
	return 0;
}

static int check_noted_key(const struct bc_mapping *mapping, const struct bc_dm_key *key)
{
	struct bc_dm_source source;
	int err = bc_dm_find_source(mapping, &source);

	if (err)
		return err;
	/* After a bare `dmsetup suspend`, the table still has the reference. */
	if (!source.key[0] &&
	    readlink(note_path(mapping).text, source.key, sizeof(source.key) - 1) < 0)
		return bc_fail(
			-EINVAL,
			"the key of %s was wiped by another tool, so nothing can check a new "
			"one; resume it with that tool",
			mapping->name);
	return strcmp(source.key, key->reference) ? -EKEYREJECTED : 0;
}

int bc_dm_wipe_key(const struct bc_mapping *mapping)
{
	int err = mapping->backend == &bc_backend_crypt ? note_key(mapping) : 0;

	/* This freezes the file system, which leaves it clean on disk and with nothing to write. */
	if (!err)
		err = bc_dm_suspend(mapping->name);
	if (err)
		return err;
	err = bc_dm_message(mapping->name, "key wipe");
	if (err && !mapping->suspended)
		bc_dm_resume(mapping->name);
	return err;
}

/* A re-encryption that lacks only its last change of the header has left one target, as usual. */
static const struct bc_secret *key_in_use(const struct bc_layout *layout)
{
	const struct bc_layout *second = layout->conversion.second;

	return second && layout->conversion.done == layout->size ? &second->key : &layout->key;
}

int bc_dm_restore_key(const struct bc_mapping *mapping, const struct bc_layout *layout)
{
	struct bc_dm_key key;
	char message[sizeof("key set ") + sizeof(key.reference)];
	int err = bc_dm_key_lend(&key, key_in_use(layout));

	if (!err && mapping->backend == &bc_backend_crypt)
		err = check_noted_key(mapping, &key);
	bc_text_format(message, sizeof(message), "key set %s", key.reference);
	if (!err)
		err = bc_dm_message(mapping->name, message);
	bc_dm_key_recall(&key);
	if (err == -EKEYREJECTED)
		return bc_fail(
			err,
			"that is not the volume key that %s had; check {header}, or close it if the volume has been re-encrypted or formatted since",
			mapping->name);
	if (!err && mapping->suspended)
		err = bc_dm_resume(mapping->name);
	if (!err)
		unlink(note_path(mapping).text);
	return err;
}

int bc_dm_renew_key(const struct bc_mapping *mapping, const struct bc_layout *layout)
{
	struct bc_mapping now = *mapping;
	int err = bc_mapping_refresh(&now);

	if (!err && !now.suspended) {
		err = bc_dm_restore_key(&now, layout) ?: bc_mapping_refresh(&now);
		/* A suspend came in between, and may have wiped the key before we set it. */
		if (!err && now.suspended)
			err = bc_dm_wipe_key(&now);
	}
	return !err && now.suspended ? bc_fail(-EBUSY, "%s is suspended", now.name) : err;
}
