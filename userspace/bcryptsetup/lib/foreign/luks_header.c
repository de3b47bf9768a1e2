// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/foreign/luks_header.h"

#include <json.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "lib/cipher/crypt_flags.h"
#include "lib/foreign/libcryptsetup.h"

#define SEE_REPAIR "if it had one, see `cryptsetup repair`"
#define OBSTACLE(luks, ...) bc_text_format((luks)->obstacle, sizeof((luks)->obstacle), __VA_ARGS__)

static json_object *member(json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

static const char *text_of(json_object *value)
{
	return value ? json_object_get_string(value) : "";
}

static const char *first_requirement(json_object *metadata)
{
	json_object *list = member(member(member(metadata, "config"), "requirements"), "mandatory");

	if (!json_object_is_type(list, json_type_array) || !json_object_array_length(list))
		return NULL;
	return text_of(json_object_array_get_idx(list, 0));
}

static void take_integrity(struct bc_layout *layout, const char *algorithm)
{
	bc_text_format(layout->integrity.algorithm, sizeof(layout->integrity.algorithm), "%.31s",
		       algorithm[0] ? algorithm : "unnamed");
	bc_text_format(layout->delegate.what, sizeof(layout->delegate.what),
		       "LUKS2 with integrity (%s)", layout->integrity.algorithm);
}

/* libcryptsetup has checked the types. Its calls tell of neither a fixed size nor an IV tweak. */
static void examine_luks2(struct bc_luks *luks, json_object *metadata)
{
	json_object *segments = member(metadata, "segments"), *segment = member(segments, "0");
	const char *requirement = first_requirement(metadata);
	const char *size = text_of(member(segment, "size"));
	uint32_t sector_size = luks->layout.sector_size;

	if (requirement && strstr(requirement, "reencrypt"))
		OBSTACLE(luks, "a re-encryption under way");
	else if (requirement)
		OBSTACLE(luks, "the requirement \"%.64s\"", requirement);
	else if (json_object_object_length(segments) != 1)
		OBSTACLE(luks, "several data segments");
	else if (strcmp(text_of(member(segment, "type")), "crypt") != 0)
		OBSTACLE(luks, "a segment of the type \"%.64s\"", text_of(member(segment, "type")));
	else if (strcmp(text_of(member(segment, "iv_tweak")), "0") != 0)
		OBSTACLE(luks, "an IV tweak (%.64s)", text_of(member(segment, "iv_tweak")));
	else if (sector_size < BC_SECTOR || sector_size > 4096 || (sector_size & (sector_size - 1)))
		OBSTACLE(luks, "sectors of %u bytes", sector_size);
	else if (strcmp(size, "dynamic") != 0 &&
		 (bc_parse_number(size, &luks->layout.size) || !luks->layout.size))
		OBSTACLE(luks, "a segment of %.64s bytes", size);
	if (member(segment, "integrity"))
		take_integrity(&luks->layout,
			       text_of(member(member(segment, "integrity"), "type")));
}

/* From the text, since this libcryptsetup may be older than the one that stored them. */
static void take_flags(struct bc_layout *layout, json_object *metadata)
{
	json_object *list = member(member(metadata, "config"), "flags");

	for (size_t at = 0;
	     json_object_is_type(list, json_type_array) && at < json_object_array_length(list);
	     at++) {
		const char *flag = text_of(json_object_array_get_idx(list, at));

		layout->allow_discards |= !strcmp(flag, "allow-discards");
		for (size_t i = 0; i < ARRAY_SIZE(bc_crypt_flags); i++)
			layout->crypt_flags |= !strcmp(flag, bc_crypt_flags[i].in_luks2) << i;
	}
}

static int read_luks2(struct bc_luks *luks)
{
	const char *text;

	if (!crypt_dump_json(luks->context, &text, 0))
		luks->metadata = json_tokener_parse(text);
	if (!luks->metadata)
		return bc_fail_memory();
	examine_luks2(luks, luks->metadata);
	take_flags(&luks->layout, luks->metadata);
	luks->label = crypt_get_label(luks->context);
	return 0;
}

static int init_context(struct bc_luks *luks)
{
	int err;

	if (bc_luks_copy_make(&luks->copy, luks->header))
		return bc_cryptsetup_init(&luks->context, luks->copy.path);
	/* A rescue shell may have no /proc. To reach the data matters more than the host's setting. */
	err = bc_cryptsetup_init(&luks->context, luks->header->route ?: luks->header->path);
	if (!err)
		BC_SERIAL(crypt_metadata_locking(luks->context, 0));
	return err;
}

static int fail_to_read(const struct bc_luks *luks)
{
	return bc_fail(-EIO, "%s: a part of its LUKS header cannot be read; check the device",
		       luks->header->path);
}

static int fail_to_load(const struct bc_luks *luks, int err)
{
	const char *reason = bc_cryptsetup_reason(err), *name = luks->header->path;
	const char *copy = luks->copy.bytes ? strstr(reason, luks->copy.path) : NULL;

	if (luks->copy.unreadable)
		return fail_to_read(luks);
	/* libcryptsetup knows only the copy's name. */
	if (copy)
		return bc_fail(-ENODEV, "%s has no valid LUKS header (%.*s%s%s); " SEE_REPAIR, name,
			       (int)(copy - reason), reason, name, copy + strlen(luks->copy.path));
	return bc_fail(err == -ENOMEM ? err : -ENODEV,
		       "%s has no valid LUKS header (%s); " SEE_REPAIR, name, reason);
}

int bc_luks_read(struct bc_luks *luks, const struct bc_device *header)
{
	struct bc_layout *layout = &luks->layout;
	struct crypt_device *context;
	const char *mode;
	bool luks2;
	int err;

	*luks = (struct bc_luks){ .header = header, .label = "" };
	err = init_context(luks);
	if (err)
		return err;
	context = luks->context;
	err = BC_SERIAL(crypt_load(context, CRYPT_LUKS, NULL));
	if (err)
		return fail_to_load(luks, err);

	bc_debug("%s: read a %s header", header->path, crypt_get_type(context));
	luks2 = !strcmp(crypt_get_type(context), CRYPT_LUKS2);
	layout->type = luks2 ? "luks2" : "luks1";
	bc_text_copy(layout->uuid, sizeof(layout->uuid), crypt_get_uuid(context));
	mode = crypt_get_cipher_mode(context);
	if (mode)
		bc_text_format(layout->cipher, sizeof(layout->cipher), "%s-%s",
			       crypt_get_cipher(context), mode);
	layout->sector_size = crypt_get_sector_size(context);
	layout->offset = crypt_get_data_offset(context) * BC_SECTOR;
	luks->key_size = MAX(crypt_get_volume_key_size(context), 0);
	for (int slot = 0; slot < BC_LUKS_SLOTS; slot++) {
		crypt_keyslot_info info = crypt_keyslot_status(context, slot);
		uint64_t offset, size;

		luks->slots[slot] = info == CRYPT_SLOT_ACTIVE || info == CRYPT_SLOT_ACTIVE_LAST;
		if (luks->copy.bytes && luks->slots[slot] &&
		    !crypt_keyslot_area(context, slot, &offset, &size))
			bc_luks_copy_add(&luks->copy, header, offset, size);
	}
	/* Nothing authenticates a LUKS header, and this change to it would have us write cleartext. */
	if (strstr(layout->cipher, "cipher_null") || bc_text_after(layout->cipher, "null-"))
		OBSTACLE(luks, "the null cipher");
	return luks2 ? read_luks2(luks) : 0;
}

void bc_luks_release(struct bc_luks *luks)
{
	bc_cryptsetup_free(luks->context);
	bc_luks_copy_release(&luks->copy);
	json_object_put(luks->metadata);
	luks->context = NULL;
	luks->metadata = NULL;
}

static int map_delegated(const struct bc_layout *layout, const char *path, const char *name,
			 bool read_only)
{
	const struct bc_luks *luks = layout->delegate.state;

	return bc_cryptsetup_map(luks->context, layout, path, name, read_only);
}

static void release_delegated(void *luks)
{
	bc_luks_release(luks);
	free(luks);
}

int bc_luks_delegate(struct bc_luks *luks, struct bc_layout *layout)
{
	layout->delegate.state = malloc(sizeof(*luks));
	if (!layout->delegate.state)
		return bc_fail_memory();
	memcpy(layout->delegate.state, luks, sizeof(*luks));
	layout->delegate.map = map_delegated;
	layout->delegate.release = release_delegated;
	*luks = (struct bc_luks){ 0 };
	return 0;
}

int bc_luks_layout(const struct bc_luks *luks, const struct bc_device *data,
		   struct bc_layout *layout)
{
	const char *name = luks->header->path;
	int err;

	if (luks->obstacle[0])
		return bc_fail(-EPROTONOSUPPORT,
			       "%s is LUKS with %s, which is not supported; use cryptsetup", name,
			       luks->obstacle);
	if (!luks->layout.offset && bc_device_same(luks->header, data))
		return bc_fail(
			-ENODEV,
			"%s is a detached LUKS header; give it with {header}, and name the data",
			name);
	*layout = luks->layout;
	if (!layout->delegate.what[0])
		return bc_foreign_set_cipher(layout, luks->layout.cipher, name) ?:
			       bc_foreign_fit(layout, data);
	/* Only dm-integrity knows what its tags and journal leave for the data. */
	err = bc_foreign_fit(layout, data);
	layout->size = 0;
	return err;
}

int bc_luks_turn_begin(struct bc_luks_turn *turn, const struct bc_luks *luks,
		       const bool slots[BC_LUKS_SLOTS])
{
	uint32_t least_kib = UINT32_MAX, most_kib = 0;

	for (int slot = 0; slot < BC_LUKS_SLOTS; slot++) {
		struct crypt_pbkdf_type kdf = { 0 };

		if (!slots[slot])
			continue;
		crypt_keyslot_get_pbkdf(luks->context, slot, &kdf);
		bc_debug("LUKS key slot %d: %s, %u iterations, %u KiB", slot, kdf.type ?: "no KDF",
			 kdf.iterations, kdf.max_memory_kb);
		least_kib = MIN(least_kib, kdf.max_memory_kb);
		most_kib = MAX(most_kib, kdf.max_memory_kb);
	}
	turn->taken = most_kib;
	if (!turn->taken)
		return 0;
	turn->lock = bc_memory_hard_lock();
	return bc_memory_hard_check(least_kib);
}

void bc_luks_turn_end(struct bc_luks_turn *turn)
{
	if (turn->taken)
		bc_memory_hard_unlock(turn->lock);
}

static int open_slot(const struct bc_luks *luks, const struct bc_secret *passphrase, int slot,
		     struct bc_secret *key, int *opened)
{
	const char *name = luks->header->path;
	int err = bc_secret_init(key, luks->key_size);

	if (err)
		return err;
	bc_cryptsetup_listen();
	err = BC_SERIAL(crypt_volume_key_get(luks->context, slot < 0 ? CRYPT_ANY_SLOT : slot,
					     (char *)key->data, &key->size,
					     (const char *)passphrase->data, passphrase->size));
	if (err >= 0 && opened)
		*opened = err;
	if (err >= 0)
		return 0;
	bc_secret_clear(key);
	if (luks->copy.unreadable)
		return fail_to_read(luks);
	/* ENOENT only says that the last slot it looked at was unbound, or is set to be ignored. */
	if (err == -EPERM || err == -ENOENT)
		return bc_fail(
			-EKEYREJECTED,
			"%s: no LUKS key slot takes this passphrase or key file; try another",
			name);
	return bc_fail(err == -ENOMEM ? err : -EIO, "%s: cannot open a LUKS key slot: %s", name,
		       bc_cryptsetup_reason(err));
}

int bc_luks_unlock(const struct bc_luks *luks, const struct bc_secret *passphrase, int slot,
		   struct bc_secret *key, int *opened)
{
	const char *name = luks->header->path;
	bool slots[BC_LUKS_SLOTS], any = false;
	struct bc_luks_turn turn;
	int err;

	for (int i = 0; i < BC_LUKS_SLOTS; i++) {
		slots[i] = luks->slots[i] && (slot < 0 || i == slot);
		any |= slots[i];
	}
	/* Given the number of an unbound slot, libcryptsetup returns a key that is not the data's. */
	if (!any)
		return slot < 0 ?
			       bc_fail(-EBADMSG, "%s has no key slot left; restore a header backup",
				       name) :
			       bc_fail(-EINVAL, "%s has no key in slot %d; see {bcs_dump()}", name,
				       slot);
	err = bc_luks_turn_begin(&turn, luks, slots);
	if (err)
		err = bc_fail(err, "%s: %s", name, bc_error_message());
	else
		err = open_slot(luks, passphrase, slot, key, opened);
	bc_luks_turn_end(&turn);
	return err;
}

int bc_luks_check_key(const struct bc_luks *luks, const struct bc_secret *key)
{
	if (BC_SERIAL(crypt_volume_key_verify(luks->context, (const char *)key->data, key->size)))
		return bc_fail(-EKEYREJECTED, "%s: that is not its volume key; check the file",
			       luks->header->path);
	return 0;
}
