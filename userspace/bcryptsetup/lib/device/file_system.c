// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * libblkid names the file system. It tells sizes only from release 2.39, which Debian 12 lacks, so
 * the size is read from the superblock that it has recognised.
 */
#include "lib/device/file_system.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "lib/codec/bytes.h"

#define SUPERBLOCK_SIZE 2048

/* One that overflows is larger than any device. */
static uint64_t times(uint64_t count, uint64_t size)
{
	return __builtin_mul_overflow(count, size, &count) ? UINT64_MAX : count;
}

static uint64_t blocks(uint64_t count, uint64_t shift)
{
	return shift < 32 ? times(count, (uint64_t)1 << shift) : UINT64_MAX;
}

static uint64_t ext_size(const uint8_t *super)
{
	bool wide = bc_get_le(super + 96, 4) & 0x80;
	uint64_t count = bc_get_le(super + 4, 4) | (wide ? bc_get_le(super + 336, 4) << 32 : 0);

	return blocks(count, 10 + bc_get_le(super + 24, 4));
}

static uint64_t xfs_size(const uint8_t *super)
{
	return times(__builtin_bswap64(bc_get_le(super + 8, 8)),
		     __builtin_bswap32((uint32_t)bc_get_le(super + 4, 4)));
}

/* Of this device alone, for there may be several. */
static uint64_t btrfs_size(const uint8_t *super)
{
	return bc_get_le(super + 209, 8);
}

static uint64_t f2fs_size(const uint8_t *super)
{
	return blocks(bc_get_le(super + 36, 8), bc_get_le(super + 16, 4));
}

static uint64_t fat_size(const uint8_t *super)
{
	return times(bc_get_le(super + 19, 2) ?: bc_get_le(super + 32, 4),
		     bc_get_le(super + 11, 2));
}

static uint64_t exfat_size(const uint8_t *super)
{
	return blocks(bc_get_le(super + 72, 8), super[108]);
}

/* A copy of the boot sector follows the last one that it counts. */
static uint64_t ntfs_size(const uint8_t *super)
{
	return times(bc_get_le(super + 40, 8) + 1, bc_get_le(super + 11, 2));
}

static uint64_t swap_size(const uint8_t *super)
{
	return times(bc_get_le(super + 4, 4) + 1, (uint64_t)sysconf(_SC_PAGESIZE));
}

/* The label lies in one of the first four sectors, and points to the volume's header. */
static uint64_t lvm_size(const uint8_t *start)
{
	for (const uint8_t *label = start; label < start + SUPERBLOCK_SIZE; label += BC_SECTOR) {
		uint64_t header = bc_get_le(label + 20, 4);

		if (!memcmp(label, "LABELONE", 8) && header <= BC_SECTOR - 40)
			return bc_get_le(label + header + 32, 8);
	}
	return 0;
}

static const struct kind {
	const char *pattern; /* of libblkid's name */
	uint64_t superblock;
	uint64_t (*size)(const uint8_t *super);
	/*
	 * The command in backquotes, in which D stands for the device, N for the size in @unit, M for
	 * the member's number, and I for the options that keep the UUID and the label.
	 */
	const char *shrink;
	uint64_t unit;
} kinds[] = {
	{ "ext[234]", 1024, ext_size, "`e2fsck -f D && resize2fs D NK`", BC_KIB },
	{ "xfs", 0, xfs_size, "", 1 },
	{ "btrfs", 65536, btrfs_size,
	  "`mount D /mnt && btrfs filesystem resize M:N /mnt && umount /mnt`", 1 },
	{ "f2fs", 1024, f2fs_size, "`resize.f2fs -s -t N D`", BC_SECTOR },
	/* fatresize shrinks the partition too, so it makes no room. */
	{ "vfat", 0, fat_size, "", 1 },
	{ "exfat", 0, exfat_size, "", 1 },
	{ "ntfs", 0, ntfs_size, "`ntfsresize --size N D`", 1 },
	{ "swap", 1024, swap_size, "`mkswapI D N`", BC_KIB },
	{ "LVM2_member", 0, lvm_size, "`pvresize --setphysicalvolumesize Nk D`", BC_KIB },
};

static const struct kind *kind_of(const struct bc_file_system *found)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (!fnmatch(kinds[i].pattern, found->signature.type, 0))
			return &kinds[i];
	return NULL;
}

int bc_file_system_find(struct bc_device *device, struct bc_file_system *found)
{
	int err = bc_signature_find(device, &found->signature);
	const struct kind *kind = kind_of(found);
	uint8_t super[SUPERBLOCK_SIZE];

	found->size = 0;
	if (err || !kind || device->size < kind->superblock + sizeof(super))
		return err;
	err = bc_device_read(device, super, sizeof(super), kind->superblock);
	if (err)
		return err;
	found->size = kind->size(super);
	found->member = kind->size == btrfs_size ? bc_get_le(super + 201, 8) : 0;
	return 0;
}

static void append(struct bc_phrase *phrase, const char *text, size_t length)
{
	size_t used = strlen(phrase->text);

	bc_text_format(phrase->text + used, sizeof(phrase->text) - used, "%.*s", (int)length, text);
}

/* /etc/fstab and the kernel's resume= name a swap area by these. */
static struct bc_phrase identity_options(const struct bc_signature *signature)
{
	struct bc_phrase options;

	bc_text_format(options.text, sizeof(options.text), "%s%s%s%s",
		       signature->uuid[0] ? " -U " : "", signature->uuid,
		       signature->label[0] ? " -L " : "",
		       signature->label[0] ? bc_shell_word(signature->label).text : "");
	return options;
}

struct bc_phrase bc_file_system_shrinker(const struct bc_file_system *found, const char *path,
					 uint64_t size)
{
	const struct kind *kind = kind_of(found);
	struct bc_phrase command = { "" }, device = bc_shell_word(path);
	struct bc_phrase identity = identity_options(&found->signature);
	struct bc_short_text number, member;

	if (!kind)
		return command;
	bc_text_format(number.text, sizeof(number.text), "%" PRIu64, size / kind->unit);
	bc_text_format(member.text, sizeof(member.text), "%" PRIu64, found->member);
	for (const char *letter = kind->shrink; *letter; letter++) {
		const char *word = *letter == 'D' ? device.text :
				   *letter == 'N' ? number.text :
				   *letter == 'M' ? member.text :
				   *letter == 'I' ? identity.text :
						    NULL;

		append(&command, word ?: letter, word ? strlen(word) : 1);
	}
	return command;
}
