// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/volume/other_content.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "lib/codec/bytes.h"
#include "lib/volume/internal.h"

#define CHECK_PATH "check the path"
#define IF_DETACHED "if its header is detached, name that with {header}"
#define IF_GROWN "if it has lost its start and grown, try {bcs_scan()}"
#define IF_TCRYPT "for VeraCrypt or TrueCrypt, try {bcs_dump(type tcrypt)}"

/* By libblkid's names. Whatever is not listed is a file system. */
static const struct {
	const char *pattern, *text, *advice;
} kinds[] = {
	{ BC_OUR_SIGNATURE, "holds another dm-bcrypt volume", CHECK_PATH },
	{ "crypto_LUKS", "is a LUKS volume",
	  "manage its keys and header with cryptsetup or systemd-cryptenroll, or convert it" },
	{ "BitLocker", "is a BitLocker volume", "use {bcs_open(type bitlk)}" },
	{ "cs_fvault2", "is an Apple Core Storage or FileVault 2 volume",
	  "use {bcs_open(type fvault2)}" },
	{ "apple_dmg", "is an encrypted Apple disk image", "open it in macOS" },
	{ "apfs", "is an Apple APFS container", "open it in macOS, or with an APFS driver" },
	{ "LVM?_member", "is an LVM physical volume",
	  "name a logical volume, as `lvs` lists them" },
	{ "*_raid_member", "is a member of a RAID array", "assemble the array, and name that" },
	{ "zfs_member", "is a member of a ZFS pool", "use `zpool import`" },
	{ "DM_integrity", "is a dm-integrity device", "use `integritysetup open`" },
	{ "swap", "is an unencrypted swap area", CHECK_PATH },
	{ "swsuspend", "is a swap area with a hibernation image", CHECK_PATH },
	{ "bcache", "is a bcache device", CHECK_PATH },
	{ "DM_*", "holds device-mapper's metadata", CHECK_PATH },
	{ "ceph_bluestore", "is a Ceph device", CHECK_PATH },
	{ "drbd*", "is a DRBD device", CHECK_PATH },
	{ "jbd", "is a file system's journal", CHECK_PATH },
	{ "vdo", "is a VDO device", CHECK_PATH },
	{ "stratis", "is a member of a Stratis pool", CHECK_PATH },
};

static struct bc_content content(const char *text, const char *advice)
{
	struct bc_content content = { 0 };

	bc_text_copy(content.text, sizeof(content.text), text);
	bc_text_copy(content.advice, sizeof(content.advice), bc_words_of(advice));
	return content;
}

struct bc_content bc_content_of(const struct bc_signature *signature)
{
	const char *text = "holds an unencrypted file system";
	const char *advice = CHECK_PATH ", or use plain `mount`";
	struct bc_content found;

	if (signature->partition_table) {
		text = "holds a partition table";
		advice = "name a partition, or look for a lost one with "
			 "{bcs_scan()}";
	}
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (!fnmatch(kinds[i].pattern, signature->type, 0)) {
			text = kinds[i].text;
			advice = kinds[i].advice;
		}
	}
	found = content(text, advice);
	found.recognised = true;
	if (!strstr(text, signature->type))
		bc_text_format(found.text, sizeof(found.text), "%s (%s)", text, signature->type);
	return found;
}

/* libblkid knows Core Storage only from 2.39, and Apple's disk images not at all. */
static const char *apple_type(const uint8_t *sector)
{
	if (!memcmp(sector + 88, "CS", 2) && bc_get_le(sector + 8, 2) == 1)
		return "cs_fvault2";
	if (!memcmp(sector, "encrcdsa", 8))
		return "apple_dmg";
	return memcmp(sector + 32, "NXSB", 4) != 0 ? "" : "apfs";
}

static int find_signature(struct bc_device *device, uint64_t offset, struct bc_signature *signature)
{
	uint8_t sector[BC_SECTOR];
	int err = bc_signature_find_at(device, offset, signature);

	if (err || signature->type[0] || device->size < offset + sizeof(sector))
		return err;
	err = bc_device_read(device, sector, sizeof(sector), offset);
	if (!err)
		bc_text_copy(signature->type, sizeof(signature->type), apple_type(sector));
	return err;
}

int bc_content_at_risk(struct bc_device *device, uint64_t offset, struct bc_signature *signature)
{
	int err = find_signature(device, 0, signature);

	/* The offset may be that of a partition in a disk image. */
	if (!err && offset && (!signature->type[0] || signature->partition_table))
		err = find_signature(device, offset, signature);
	return err;
}

static bool is_all_hole(const struct bc_device *device)
{
	return !device->is_block && lseek(device->fd, 0, SEEK_DATA) < 0 && errno == ENXIO;
}

bool bc_content_is_no_header_file(struct bc_device *device)
{
	size_t size = MIN(device->size, BC_HEADER_FILE_SIZE);
	uint8_t *start;
	bool blank;

	if (device->is_block || device->size == BC_HEADER_FILE_SIZE)
		return false;
	start = bc_device_buffer(size);
	blank = start && !bc_device_read(device, start, size, 0) && bc_all_zero(start, size);
	free(start);
	return !blank;
}

static struct bc_content judge_bytes(struct bc_device *device)
{
	bool may_have_grown = device->size > BC_VOLUME_SIZE_MIN && !is_all_hole(device);
	const char *advice = may_have_grown ? CHECK_PATH "; " IF_DETACHED "; " IF_GROWN :
					      CHECK_PATH "; " IF_DETACHED;
	uint8_t start[8 * BC_SECTOR] = { 0 };

	if (bc_device_read(device, start, MIN(sizeof(start), device->size), 0))
		return content("cannot be read", "check the device");
	if (bc_sector_looks_random(start))
		return content("starts with random-looking bytes",
			       may_have_grown ? IF_TCRYPT "; " IF_DETACHED "; " IF_GROWN :
						IF_TCRYPT "; " IF_DETACHED);
	if (bc_all_zero(start, sizeof(start)))
		return content(is_all_hole(device) ? "is blank" : "is blank at its start", advice);
	return content("holds data of no known format", advice);
}

struct bc_content bc_content_find(struct bc_device *device)
{
	struct bc_signature signature;
	struct bc_content found;

	if (!device->size)
		return content("is empty", CHECK_PATH);
	if (find_signature(device, 0, &signature))
		return content("cannot be searched for signatures", "check the device");
	if (!signature.type[0])
		return judge_bytes(device);
	found = bc_content_of(&signature);
	/* An installer's image that went to the wrong disk leaves most of that disk as it was. */
	if (device->is_block && !strcmp(signature.type, "iso9660"))
		bc_text_copy(found.advice, sizeof(found.advice),
			     bc_words("if that was written over a volume, try {bcs_scan()}"));
	return found;
}

int bc_volume_fail_absent(const struct bc_volume *volume)
{
	const char *path = volume->device->path;
	struct bc_content found;

	if (volume->access.window.offset)
		return bc_fail_as(BCS_NOT_A_VOLUME,
				  "%s has no dm-bcrypt volume at that {partition_start}; "
				  "{bcs_scan()} prints where one is",
				  path);
	found = bc_content_find(volume->device);
	if (volume->access.header_only)
		return bc_fail_as(BCS_NOT_A_VOLUME, "%s is not a dm-bcrypt header: it %s; %s", path,
				  found.text, found.recognised ? found.advice : CHECK_PATH);
	return bc_fail_as(BCS_NOT_A_VOLUME, "%s is not a dm-bcrypt volume: it %s; %s", path,
			  found.text, found.advice);
}
