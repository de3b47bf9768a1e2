// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Whole volumes. The input is a list of edits to a good one. If the passphrase still unlocks it,
 * the layout must be the original, and a repair must leave four good bands and the data alone.
 */
#include <sys/mman.h>
#include <unistd.h>

#include <openssl/sha.h>

#include "fuzz.h"
#include "lib/base/text.h"
#include "lib/format/bytes.h"
#include "lib/volume/create.h"

#define BAND_USED (BC_HEADER_SIZE + BC_LOCK_FIELD_SIZE)
#define DATA_SIZE BC_MIB
#define VOLUME_SIZE (DATA_SIZE + 2 * BC_BAND_PAIR)

/* Followed by @length bytes to write. */
struct edit {
	uint8_t flags; /* a bit for each band, then those below */
	uint8_t offset[3];
	uint8_t length;
};

enum {
	FIX_CHECKSUM = 1 << BC_BANDS,
	ZERO_SECTORS = FIX_CHECKSUM << 1
};

static const uint64_t offsets[BC_BANDS] = { 0, BC_MIB, 3 * BC_MIB, 4 * BC_MIB };
static uint8_t pristine[BC_BANDS][BAND_USED], *image;
static struct bc_credential *credential;
static struct bc_layout original = { .cipher = "aes-cbc-essiv:sha256",
				     .sector_size = BC_SECTOR,
				     .offset = BC_BAND_PAIR,
				     .size = DATA_SIZE };
static struct bc_device *device;

static void set_up(void)
{
	struct bc_volume_plan plan = { .kind = BC_KIND_ATTACHED, .layout = &original };
	struct bc_new_key key = { .kdf.iterations = BC_PBKDF2_ITERATIONS_MIN,
				  .description.kind = BC_KEY_PASSPHRASE };
	int fd = memfd_create("volume", 0);
	char path[32];

	REQUIRE(fd >= 0 && !ftruncate(fd, VOLUME_SIZE));
	image = mmap(NULL, VOLUME_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	bc_text_format(path, sizeof(path), "/proc/self/fd/%d", fd);
	REQUIRE(image != MAP_FAILED && !bc_device_open(&device, path, BC_DEVICE_WRITE));
	REQUIRE(!bc_secret_random(&original.key, 32));
	REQUIRE(!bc_credential_new(&credential, &original.key, BC_SECRET_GENERATED, NULL));
	key.credential = credential;
	REQUIRE(!bc_volume_create(NULL, device, &plan, &key));
	for (size_t i = 0; i < BC_BANDS; i++)
		memcpy(pristine[i], image + offsets[i], BAND_USED);
}

static void edit_band(uint8_t *band, const struct edit *edit, const uint8_t *bytes, size_t length)
{
	size_t at = bc_get_le(edit->offset, sizeof(edit->offset)) % BAND_USED;

	if (edit->flags & ZERO_SECTORS)
		memset(band + ROUND_DOWN(at, BC_SECTOR), 0, edit->length * BC_SECTOR);
	else
		memcpy(band + at, bytes, length);
	if (edit->flags & FIX_CHECKSUM)
		SHA256(band + BC_HEADER_MAC_AT, BC_HEADER_SIZE - BC_HEADER_MAC_AT,
		       band + BC_HEADER_SHARED_AT);
}

static void damage(const uint8_t *data, size_t size)
{
	for (size_t i = 0; i < BC_BANDS; i++)
		memcpy(image + offsets[i], pristine[i], BAND_USED);
	while (size >= sizeof(struct edit)) {
		const struct edit *edit = (const struct edit *)data;
		size_t length = MIN(edit->length % 32, size - sizeof(*edit));

		for (size_t i = 0; i < BC_BANDS; i++)
			if (edit->flags >> i & 1)
				edit_band(image + offsets[i], edit, data + sizeof(*edit), length);
		data += sizeof(*edit) + length;
		size -= sizeof(*edit) + length;
	}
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

static void check_unlocked(struct bc_volume *volume)
{
	struct bc_layout layout;

	REQUIRE(!bc_volume_layout(volume, device, &layout));
	REQUIRE(layout.offset == original.offset && layout.size == original.size);
	REQUIRE(!strcmp(layout.cipher, original.cipher) && !layout.allow_discards);
	REQUIRE(layout.sector_size == original.sector_size && !layout.iv_offset);
	REQUIRE(layout.key.size == original.key.size &&
		!memcmp(layout.key.data, original.key.data, layout.key.size));
	bc_layout_clear(&layout);

	REQUIRE(!bc_volume_repair(volume));
	REQUIRE(bc_volume_count_bands(volume, BC_BAND_GOOD) == BC_BANDS);
	REQUIRE(!image[BC_BAND_PAIR] &&
		!memcmp(image + BC_BAND_PAIR, image + BC_BAND_PAIR + 1, DATA_SIZE - 1));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct bc_volume_access access = { .force = true, .repair = true };
	struct bc_identity identity;
	struct bc_volume *volume;

	if (!device)
		set_up();
	damage(data, size);
	REQUIRE(!bc_volume_identify(device, &identity));
	if (!bc_volume_read(&volume, device, &access) && is_cheap(volume) &&
	    !bc_volume_unlock(volume, credential, BC_ANY_SLOT))
		check_unlocked(volume);
	bc_volume_free(volume);
	return 0;
}
