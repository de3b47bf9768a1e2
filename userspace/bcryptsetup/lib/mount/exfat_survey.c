// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/mount/exfat_survey.h"

#include <endian.h>
#include <stdlib.h>
#include <utf8proc.h>

#include "base/error.h"
#include "lib/device/device.h"
#include "lib/mount/exfat_boot.h"

#define VOLUME_DIRTY 0x0002
#define FIRST_CLUSTER 2
#define END_OF_CHAIN 0xffffffff
#define CLUSTER_SHIFT_MAX 25
#define CHUNK 4096u

/* A file has an entry of the second type, then one of the third, and then those of its name. */
enum {
	END_OF_FOLDER = 0x00,
	FILE_ENTRY = 0x85,
	STREAM_ENTRY = 0xc0,
	NAME_ENTRY = 0xc1
};

#define IS_FOLDER 0x0010
#define NO_FAT_CHAIN 0x02

union entry {
	uint8_t type;
	struct {
		uint16_t head[2], attributes;
	} file;
	struct {
		uint8_t type, flags, unused, name_length;
		uint64_t valid_length;
		uint32_t reserved, cluster;
		uint64_t length;
	} stream;
	struct {
		uint16_t head, units[15];
	} name;
};

_Static_assert(sizeof(union entry) == 32, "as on the disk");

struct folder {
	struct folder *next;
	uint32_t cluster;
	uint64_t length;
	bool chained;
};

struct walk {
	struct bc_device *device;
	struct bc_exfat_boot boot;
	uint8_t *visited; /* a bit for each cluster, so that a loop ends the walk */
	struct folder *waiting;

	bool is_folder, folder_ended, found;
	unsigned int units_left; /* of the name of the file that was found */
	char *name_end;
};

static int read_boot(const char *path, struct bc_device **device, struct bc_exfat_boot *boot)
{
	return bc_device_open(device, path, BC_DEVICE_READ) ?:
		       bc_device_read(*device, boot, sizeof(*boot), 0);
}

int bc_exfat_is_dirty(const char *path, bool *dirty)
{
	struct bc_device *device;
	struct bc_exfat_boot boot;
	int err = read_boot(path, &device, &boot);

	bc_device_close(device);
	*dirty = !err && (le16toh(boot.flags) & VOLUME_DIRTY);
	return err;
}

static int fail_damaged(void)
{
	return bc_fail(-EBADMSG, "its folders are damaged");
}

static int add_folder(struct walk *walk, uint32_t cluster, uint64_t length, bool chained)
{
	struct folder *folder = malloc(sizeof(*folder));

	if (!folder)
		return bc_fail_memory();
	*folder = (struct folder){ walk->waiting, cluster, length, chained };
	walk->waiting = folder;
	return 0;
}

/* It is only for a message, so each half of a surrogate pair may stand as a question mark. */
static void take_name(struct walk *walk, const union entry *entry)
{
	for (size_t i = 0; i < ARRAY_SIZE(entry->name.units) && walk->units_left; i++) {
		int32_t unit = le16toh(entry->name.units[i]);

		if (!unit || !utf8proc_codepoint_valid(unit))
			unit = '?';
		walk->name_end += utf8proc_encode_char(unit, (uint8_t *)walk->name_end);
		*walk->name_end = '\0';
		walk->units_left--;
	}
}

static int take_entry(struct walk *walk, const union entry *entry)
{
	if (entry->type == END_OF_FOLDER)
		walk->folder_ended = true;
	else if (entry->type == FILE_ENTRY)
		walk->is_folder = le16toh(entry->file.attributes) & IS_FOLDER;
	else if (entry->type == NAME_ENTRY)
		take_name(walk, entry);
	if (entry->type != STREAM_ENTRY || walk->found)
		return 0;
	if (walk->is_folder)
		return add_folder(walk, le32toh(entry->stream.cluster),
				  le64toh(entry->stream.length),
				  !(entry->stream.flags & NO_FAT_CHAIN));
	walk->found = le64toh(entry->stream.valid_length) < le64toh(entry->stream.length);
	walk->units_left = walk->found ? entry->stream.name_length : 0;
	return 0;
}

static uint32_t cluster_size(const struct walk *walk)
{
	return 1u << (walk->boot.sector_shift + walk->boot.cluster_shift);
}

static uint64_t bytes_of(const struct walk *walk, uint32_t le_sectors)
{
	return (uint64_t)le32toh(le_sectors) << walk->boot.sector_shift;
}

static int read_cluster(struct walk *walk, uint32_t cluster)
{
	uint32_t index = cluster - FIRST_CLUSTER, size = cluster_size(walk),
		 step = MIN(size, CHUNK);
	uint64_t start = bytes_of(walk, walk->boot.heap_offset) + (uint64_t)index * size;
	union entry entries[CHUNK / sizeof(union entry)];
	int err = 0;

	if (index >= le32toh(walk->boot.cluster_count) || walk->visited[index / 8] & 1 << index % 8)
		return fail_damaged();
	walk->visited[index / 8] |= 1 << index % 8;
	for (uint32_t done = 0; !err && !walk->folder_ended && done < size; done += step) {
		err = bc_device_read(walk->device, entries, step, start + done);
		for (size_t i = 0; !err && !walk->folder_ended && i < step / sizeof(*entries); i++)
			err = take_entry(walk, &entries[i]);
	}
	return err;
}

static int read_folder(struct walk *walk, const struct folder *folder)
{
	uint64_t fat = bytes_of(walk, walk->boot.fat_offset);
	uint32_t cluster = folder->cluster;
	int err = 0;

	walk->folder_ended = false;
	for (uint64_t done = 0; !err && !walk->folder_ended && done < folder->length;
	     done += cluster_size(walk)) {
		uint32_t next = htole32(cluster + 1);

		err = read_cluster(walk, cluster);
		if (!err && folder->chained)
			err = bc_device_read(walk->device, &next, sizeof(next),
					     fat + (uint64_t)cluster * sizeof(next));
		cluster = le32toh(next);
		walk->folder_ended |= cluster == END_OF_CHAIN;
	}
	return err;
}

static int start(struct walk *walk)
{
	const struct bc_exfat_boot *boot = &walk->boot;

	if (boot->sector_shift < 9 ||
	    boot->sector_shift + boot->cluster_shift > CLUSTER_SHIFT_MAX ||
	    le32toh(boot->cluster_count) > walk->device->size / cluster_size(walk))
		return fail_damaged();
	walk->visited = calloc(le32toh(boot->cluster_count) / 8 + 1, 1);
	return walk->visited ? add_folder(walk, le32toh(boot->root_cluster), UINT64_MAX, true) :
			       bc_fail_memory();
}

int bc_exfat_find_unwritten(const char *path, char name[BC_EXFAT_NAME_SIZE])
{
	struct walk walk = { .name_end = name };
	int err = read_boot(path, &walk.device, &walk.boot) ?: start(&walk);

	*name = '\0';
	while (walk.waiting) {
		struct folder *folder = walk.waiting;

		walk.waiting = folder->next;
		if (!err && !walk.found)
			err = read_folder(&walk, folder);
		free(folder);
	}
	free(walk.visited);
	bc_device_close(walk.device);
	return !err && walk.found && !*name ? fail_damaged() : err;
}
