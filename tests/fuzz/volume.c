// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Whole volumes. The input is a struct plan, and then a list of edits to a good volume: damage,
 * forgery, and bands from other times of its life. If it still unlocks, the layout must be the
 * original; and a change must leave a volume that opens, with four good bands and the same data.
 */
#include <sys/mman.h>
#include <unistd.h>

#include <openssl/sha.h>

#include "fuzz.h"
#include "base/error.h"
#include "base/text.h"
#include "lib/codec/bytes.h"
#include "lib/crypto/primitives.h"
#include "lib/volume/backup.h"
#include "lib/volume/create.h"
#include "lib/volume/token_records.h"
#include "support/shortcuts.h"

#define BAND_USED (BC_HEADER_SIZE + BC_LOCK_FIELD_SIZE)
#define DATA_SIZE BC_MIB
#define VOLUME_SIZE (DATA_SIZE + 2 * BC_BAND_PAIR)
#define FIELDS_SIZE 1024 /* the start of a header, where a changed byte means most */
#define TOKEN_SLOT 2
#define TOKEN_CREDENTIAL 3

struct plan {
	uint8_t flags;
	uint8_t action;
};

enum {
	FORCE = 1,
	REPAIR = 2,
	SECOND_KEY = 4,
	CUT_SHORT = 8,
	TOKEN_KEY = 16
};
enum action {
	IDENTIFY,
	LOOK,
	MEND,
	RENAME,
	ADD,
	REPLACE,
	REMOVE,
	GROW,
	RESTORE,
	ERASE,
	ACTIONS
};

/* For the kinds that write bytes, followed by @length % 32 of them. */
struct edit {
	uint8_t bands; /* a bit for each; above those, its kind */
	uint8_t offset[3];
	uint8_t length;
};

enum kind {
	WRITE, /* anywhere */
	ZERO, /* @length sectors */
	FORGE, /* a header's fields, with the checksum mended */
	SIGN, /* the same with the MAC too, as a later release could */
	/* These copy from the era that @length picks. */
	OLD_BAND,
	OLD_HEADER,
	OLD_LOCKS,
	PLANT, /* the token record's fields, with its checksum mended */
	KINDS
};

/* Those after PRESENT branch off from it. */
enum era {
	ONE_KEY,
	PRESENT,
	RENAMED,
	RIVAL,
	KEY_REMOVED,
	DESTROYED,
	ERASED,
	STRANGER,
	SWAP,
	ERAS
};

static const uint64_t offsets[BC_BANDS] = { 0, BC_MIB, 3 * BC_MIB, 4 * BC_MIB };
static uint8_t history[ERAS][BC_BANDS][BAND_USED], mac_key[BC_KEY_SIZE], *image;
static struct bc_credential *credentials[4]; /* two that are enrolled, a new one, and a token's */
static const struct bc_token_record token = {
	.slot = TOKEN_SLOT,
	.factors = 1 << BC_FACTOR_FIDO2,
	.fido2.credential = { 2, "id" },
};
static size_t token_at; /* where that record is, in a band */
static struct bc_layout original = { .cipher = "aes-cbc-essiv:sha256",
				     .sector_size = BC_SECTOR,
				     .offset = BC_BAND_PAIR,
				     .size = DATA_SIZE };
static struct bc_device *device, *backup;

static struct bc_device *new_file(void)
{
	struct bc_device *file;
	int fd = memfd_create("volume", 0);
	char path[32];

	bc_text_format(path, sizeof(path), "/proc/self/fd/%d", fd);
	REQUIRE(fd >= 0 && !bc_device_open(&file, path, BC_DEVICE_WRITE));
	return file;
}

static struct bc_new_key new_key(size_t which)
{
	return (struct bc_new_key){ .credential = credentials[which],
				    .kdf.iterations = BC_PBKDF2_ITERATIONS_MIN,
				    .description.kind = BC_KEY_PASSPHRASE,
				    .slot = BC_ANY_SLOT };
}

static void remember(enum era era)
{
	for (size_t i = 0; i < BC_BANDS; i++)
		memcpy(history[era][i], image + offsets[i], BAND_USED);
}

static void return_to_the_present(void)
{
	REQUIRE(!bc_device_truncate(device, VOLUME_SIZE));
	for (size_t i = 0; i < BC_BANDS; i++)
		memcpy(image + offsets[i], history[PRESENT][i], BAND_USED);
}

static struct bc_volume *unlock(struct bc_device *file, size_t key)
{
	struct bc_volume *volume;

	REQUIRE(!bc_volume_read(&volume, file, &(struct bc_volume_access){ .force = true }));
	REQUIRE(!bc_volume_unlock(volume, credentials[key], BC_ANY_SLOT));
	return volume;
}

static int branch_off(struct bc_volume *volume, enum era era)
{
	struct bc_volume_plan plan = { .kind = BC_KIND_ATTACHED, .layout = &original };
	struct bc_new_key key = new_key(2);

	switch (era) {
	case RENAMED:
	case RIVAL:
		return bc_volume_rename(volume, NULL, era == RIVAL ? "rival" : "renamed");
	case KEY_REMOVED:
		return bc_volume_remove_key(volume, 1, BC_LEFT_ONLY_TOKENS);
	case DESTROYED:
		return bc_volume_destroy(volume);
	case ERASED:
		return bc_volume_erase(device, false);
	case STRANGER:
		return bc_volume_create(NULL, device, &plan, &key);
	default:
		return bc_volume_create(NULL, device,
					&(struct bc_volume_plan){ .kind = BC_KIND_SWAP }, NULL);
	}
}

static void set_up(void)
{
	struct bc_volume_plan plan = { .kind = BC_KIND_ATTACHED, .layout = &original };
	struct bc_new_key first, second, third;
	struct bc_volume *volume;

	fuzz_start_run(1);
	device = new_file();
	backup = new_file();
	REQUIRE(!bc_device_truncate(device, VOLUME_SIZE));
	image = mmap(NULL, VOLUME_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, device->fd, 0);
	REQUIRE(image != MAP_FAILED && !bc_secret_init(&original.key, 32));
	for (size_t i = 0; i < ARRAY_SIZE(credentials); i++)
		REQUIRE(!bc_random(original.key.data, original.key.size) &&
			!bc_credential_new(&credentials[i], &original.key, BC_SECRET_GENERATED,
					   NULL));

	first = new_key(0);
	second = new_key(1);
	third = new_key(TOKEN_CREDENTIAL);
	third.description.kind = BC_KEY_TOKEN;
	third.token = &token;
	REQUIRE(!bc_volume_create(&volume, device, &plan, &first));
	remember(ONE_KEY);
	REQUIRE(!bc_volume_add_key(volume, &second) && !bc_volume_add_key(volume, &third));
	REQUIRE(third.slot == TOKEN_SLOT && !bc_volume_back_up(volume, backup));
	token_at = BC_HEADER_SIZE + BC_TOKEN_RECORD_AT +
		   volume->keys->sealed.slots[TOKEN_SLOT].position * BC_LOCK_SIZE;
	remember(PRESENT);
	REQUIRE(!bc_hkdf(mac_key, volume->keys->master.key, sizeof(volume->keys->master.key),
			 volume->header.volume_id, "dm-bcrypt v1 header mac"));
	bc_volume_free(volume);

	for (enum era era = PRESENT + 1; era < ERAS; era++) {
		return_to_the_present();
		volume = unlock(device, 0);
		REQUIRE(!branch_off(volume, era));
		bc_volume_free(volume);
		remember(era);
	}
}

static enum kind kind_of(const struct edit *edit)
{
	return (edit->bands >> BC_BANDS) % KINDS;
}

static void plant(uint8_t *record, size_t at, const uint8_t *bytes, size_t length)
{
	uint8_t sum[BC_SHA256_SIZE];

	memcpy(record + 24 + at % 64, bytes, length);
	SHA256(record + 24, MIN(4 + bc_get_le(record + 26, 2), BC_TOKEN_RECORD_MAX - 24), sum);
	memcpy(record + 8, sum, 16);
}

static void edit_band(size_t index, const struct edit *edit, const uint8_t *bytes, size_t length)
{
	size_t at = bc_get_le(edit->offset, sizeof(edit->offset)) % BAND_USED;
	const uint8_t *old = history[edit->length % ERAS][index];
	uint8_t *band = image + offsets[index];
	enum kind kind = kind_of(edit);

	if (kind == WRITE)
		memcpy(band + at, bytes, MIN(length, BAND_USED - at));
	if (kind == ZERO) {
		at = ROUND_DOWN(at, BC_SECTOR);
		memset(band + at, 0, MIN((size_t)edit->length * BC_SECTOR, BAND_USED - at));
	}
	if (kind == FORGE || kind == SIGN) {
		memcpy(band + at % (at < BC_HEADER_SIZE ? BC_HEADER_SIZE : FIELDS_SIZE), bytes,
		       length);
		REQUIRE(kind == FORGE ||
			!bc_hmac(band + BC_HEADER_MAC_AT, mac_key, sizeof(mac_key),
				 band + BC_HEADER_SIGNED_AT, BC_HEADER_SIZE - BC_HEADER_SIGNED_AT));
		SHA256(band + BC_HEADER_MAC_AT, BC_HEADER_SIZE - BC_HEADER_MAC_AT,
		       band + BC_HEADER_SHARED_AT);
	}
	if (kind == PLANT)
		plant(band + token_at, at, bytes, length);
	if (kind == OLD_BAND || kind == OLD_HEADER)
		memcpy(band, old, BC_HEADER_SIZE);
	if (kind == OLD_BAND || kind == OLD_LOCKS)
		memcpy(band + BC_HEADER_SIZE, old + BC_HEADER_SIZE, BC_LOCK_FIELD_SIZE);
}

/* Whether a header was signed: its holder may say anything, so little need hold afterwards. */
static bool damage(const uint8_t *data, size_t size)
{
	bool any_signed = false;

	while (size >= sizeof(struct edit)) {
		const struct edit *edit = (const struct edit *)data;
		enum kind kind = kind_of(edit);
		bool writes = kind == WRITE || kind == FORGE || kind == SIGN || kind == PLANT;
		size_t length = writes ? edit->length % 32 : 0;

		length = MIN(length, size - sizeof(*edit));
		for (size_t i = 0; i < BC_BANDS; i++)
			if (edit->bands >> i & 1)
				edit_band(i, edit, data + sizeof(*edit), length);
		any_signed |= kind == SIGN;
		data += sizeof(*edit) + length;
		size -= sizeof(*edit) + length;
	}
	return any_signed;
}

/* A cost that is within bounds may still take minutes. */
static bool is_cheap(const struct bc_volume *volume)
{
	for (size_t band = 0; band < volume->band_count; band++)
		for (size_t i = 0; i < BC_PROFILES; i++)
			if (volume->bands[band]->class == BC_HEADER_VALID &&
			    bc_kdf_work(&volume->bands[band]->header.profiles[i]) > 2000)
				return false;
	return true;
}

static void check_layout(const struct bc_volume *volume, bool any_signed)
{
	struct bc_layout layout = { 0 };
	int err = bc_volume_layout(volume, device, &layout);

	if (!any_signed) {
		REQUIRE(!err && layout.offset == original.offset && layout.size == original.size);
		REQUIRE(!strcmp(layout.cipher, original.cipher) && !layout.allow_discards);
		REQUIRE(layout.sector_size == original.sector_size && !layout.iv_offset);
		REQUIRE(layout.key.size == original.key.size &&
			!memcmp(layout.key.data, original.key.data, layout.key.size));
	}
	REQUIRE(err || layout.offset + layout.size <= device->size);
	bc_layout_clear(&layout);
}

static bool is_genuine(const struct bc_token_record *record)
{
	uint8_t one[BC_TOKEN_RECORD_MAX], other[BC_TOKEN_RECORD_MAX];
	size_t size = bc_token_record_encode(&token, one);

	return bc_token_record_encode(record, other) == size && !memcmp(one, other, size);
}

/* Whether a reader that has no key yet finds the record that was enrolled. */
static bool offers_token(const struct bc_volume *volume)
{
	struct bc_token_key *keys;
	int count = bc_volume_token_keys(volume, &keys);
	bool found = false;

	for (int i = 0; i < count; i++)
		found |= is_genuine(&keys[i].record);
	free(keys);
	return found;
}

/* Without its record, a token gives no secret. */
static bool opens(struct bc_volume *volume, size_t key)
{
	if ((key == TOKEN_CREDENTIAL && !offers_token(volume)) ||
	    bc_volume_unlock(volume, credentials[key], BC_ANY_SLOT))
		return false;
	if (key == TOKEN_CREDENTIAL)
		volume->keys->token = token;
	return true;
}

/* A renewal trusts the record that it is given. */
static void check_token(const struct bc_volume *volume)
{
	struct bc_token_record record;

	if (volume->keys->sealed.slots[TOKEN_SLOT].kind == BC_KEY_TOKEN &&
	    !bc_volume_token_record(volume, TOKEN_SLOT, &record))
		REQUIRE(is_genuine(&record));
}

static int grow(struct bc_volume *volume)
{
	struct bc_geometry geometry;
	int err = bc_device_truncate(device, VOLUME_SIZE + BC_MIB) ?: bc_volume_hold(volume);

	if (!err)
		err = bc_volume_plan_resize(volume, device, 0, &geometry) ?:
			      bc_volume_resize(volume, &geometry);
	bc_device_unlock(device);
	return err;
}

/* *@key is the one that unlocked it, and becomes one that must unlock it afterwards. */
static int change(struct bc_volume *volume, enum action action, size_t *key)
{
	struct bc_new_key fresh = new_key(2);
	int other = !volume->keys->slot;

	switch (action) {
	case RENAME:
		return bc_volume_rename(volume, NULL, "new");
	case ADD:
		*key = 2;
		return bc_volume_add_key(volume, &fresh);
	case REPLACE:
		*key = 2;
		return bc_volume_change_key(volume, &fresh);
	case REMOVE:
		return bc_volume_remove_key(volume, other, BC_LEFT_ONLY_TOKENS);
	case GROW:
		return grow(volume);
	default:
		return bc_volume_repair(volume);
	}
}

static void check_sound(size_t key)
{
	struct bc_volume *volume = unlock(device, key);

	REQUIRE(bc_volume_count_bands(volume, BC_BAND_GOOD) == BC_BANDS);
	/* No change leaves a token key without its record, or the record without its key. */
	REQUIRE(offers_token(volume) ==
		(volume->keys->sealed.slots[TOKEN_SLOT].kind == BC_KEY_TOKEN));
	bc_volume_free(volume);
}

static void use(const struct plan *plan, enum action action, bool any_signed)
{
	struct bc_volume_access access = { .force = plan->flags & FORCE,
					   .repair = plan->flags & REPAIR };
	bool must_work = action == MEND && access.force && access.repair && !any_signed &&
			 !(plan->flags & CUT_SHORT);
	size_t key = plan->flags & TOKEN_KEY ? TOKEN_CREDENTIAL : !!(plan->flags & SECOND_KEY);
	struct bc_volume *volume;
	int err;

	if (!bc_volume_read(&volume, device, &access) && is_cheap(volume) && opens(volume, key)) {
		check_layout(volume, any_signed);
		if (!any_signed)
			check_token(volume);
		err = action == LOOK ? -ECANCELED : change(volume, action, &key);
		REQUIRE(!err || !must_work);
		if (!err && !any_signed && !(plan->flags & CUT_SHORT))
			check_sound(key);
	}
	bc_volume_free(volume);
}

static void restore(const struct plan *plan, bool any_signed)
{
	struct bc_restore job = { .backup = unlock(backup, 0),
				  .device = device,
				  .force = plan->flags & FORCE };

	if (!bc_volume_restore(&job) && !any_signed && !(plan->flags & CUT_SHORT))
		check_sound(0);
	bc_volume_free(job.backup);
}

static void erase(const struct plan *plan)
{
	struct bc_volume *volume = NULL;

	if (!bc_volume_erase(device, plan->flags & FORCE) &&
	    !bc_volume_read(&volume, device, &(struct bc_volume_access){ .force = true }))
		REQUIRE(bc_volume_check_keyed(volume));
	bc_volume_free(volume);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct plan *plan = (const struct plan *)data;
	struct bc_identity identity;
	enum action action;
	bool any_signed;

	if (size < sizeof(*plan))
		return 0;
	if (!device)
		set_up();
	fuzz_start_run(2);
	return_to_the_present();
	any_signed = damage(data + sizeof(*plan), size - sizeof(*plan));
	if (plan->flags & CUT_SHORT)
		REQUIRE(!bc_device_truncate(device, offsets[BC_BANDS - 1] + BC_HEADER_SIZE));

	action = plan->action % ACTIONS;
	if (action == IDENTIFY)
		REQUIRE(!bc_volume_identify(device, &identity));
	else if (action == RESTORE)
		restore(plan, any_signed);
	else if (action == ERASE)
		erase(plan);
	else
		use(plan, action, any_signed);

	if (any_signed)
		memset(image + BC_BAND_PAIR, 0, DATA_SIZE);
	REQUIRE(!image[BC_BAND_PAIR] &&
		!memcmp(image + BC_BAND_PAIR, image + BC_BAND_PAIR + 1, DATA_SIZE - 1));
	return 0;
}
