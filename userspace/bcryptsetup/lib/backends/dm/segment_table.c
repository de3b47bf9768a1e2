// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/backends/dm/segment_table.h"

#include <inttypes.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "base/error.h"
#include "base/text.h"
#include "lib/backends/dm/backend.h"
#include "lib/device/loop.h"
#include "lib/device/sysfs.h"

int bc_dm_forms_lend_keys(struct bc_dm_forms *forms)
{
	const struct bc_layout *second = forms->layout->conversion.second;
	int err = bc_dm_key_lend(&forms->keys[BC_FORM_MAIN], &forms->layout->key);

	return !err && second ? bc_dm_key_lend(&forms->keys[BC_FORM_SECOND], &second->key) : err;
}

void bc_dm_forms_recall_keys(struct bc_dm_forms *forms)
{
	for (size_t i = 0; i < ARRAY_SIZE(forms->keys); i++)
		bc_dm_key_recall(&forms->keys[i]);
}

static int format_encrypted(char *line, const struct bc_dm_forms *forms,
			    const struct bc_segment *segment, dev_t device)
{
	const struct bc_layout *layout = forms->layout;
	struct bc_layout part =
		segment->form == BC_FORM_SECOND ? *layout->conversion.second : *layout;
	struct bc_dm_source source = { .device = device };

	part.offset = segment->offset;
	part.iv_offset += segment->start / BC_SECTOR;
	part.allow_discards = layout->allow_discards;
	part.crypt_flags = layout->crypt_flags & bc_dm_crypt_flags_of(forms->target);
	bc_text_copy(source.key, sizeof(source.key), forms->keys[segment->form].reference);
	return bc_dm_line_format(line, &part, &forms->timeouts, &source);
}

int bc_dm_segment_table(struct bc_dm_segment_table *table, const struct bc_dm_forms *forms,
			const struct bc_segments *segments)
{
	int err = 0;

	for (unsigned int i = 0; !err && i < segments->count; i++) {
		const struct bc_segment *segment = &segments->list[i];
		dev_t device = segment->elsewhere ? forms->elsewhere : forms->device;
		struct bc_dm_table *target = &table->targets[i];
		char *line = table->lines[i];

		*target = (struct bc_dm_table){ forms->target, segment->size / BC_SECTOR, line,
						forms->read_only,
						i + 1 < segments->count ? target + 1 : NULL };
		if (segment->form == BC_FORM_UNUSABLE) {
			target->target = "error";
			*line = '\0';
		} else if (segment->form == BC_FORM_PLAIN) {
			target->target = "linear";
			bc_text_format(line, BC_DM_LINE_MAX, "%u:%u %" PRIu64, major(device),
				       minor(device), segment->offset / BC_SECTOR);
		} else {
			err = format_encrypted(line, forms, segment, device);
		}
	}
	return err;
}

bool bc_dm_part_parse(const struct bc_dm_part *part, struct bc_mapping *mapping,
		      struct bc_dm_source *source)
{
	struct bc_dm_part copy = *part;

	if (!bc_text_is_choice("crypt|bcrypt", part->target) ||
	    !bc_dm_line_parse(copy.line, mapping, source))
		return false;
	/* As if the whole volume were stored in this way. */
	mapping->layout.offset -= MIN(mapping->layout.offset, part->start * BC_SECTOR);
	mapping->layout.iv_offset -= part->start;
	return true;
}

static bool is_in_memory(dev_t device)
{
	struct bc_loop_info loop;

	return bc_loop_info(device, &loop) && bc_text_after(loop.file, "/memfd:" BC_ZONE_FILE);
}

static void take_plain(const struct bc_dm_part *part, struct bc_mapping *mapping,
		       struct bc_dm_source *source)
{
	struct bc_dm_part copy = *part;
	char *rest = copy.line;

	if (mapping->layout.conversion.operation == BC_DECRYPT)
		mapping->layout.conversion.done += part->sectors * BC_SECTOR;
	if (!source->device)
		bc_parse_devno(strsep(&rest, " "), &source->device);
}

/* A zone in memory is in the main form, and may be the only part that is. */
static void take_zone(const struct bc_dm_part *part, const struct bc_layout *zone,
		      struct bc_layout *layout)
{
	uint64_t offset = layout->offset;

	*layout = *zone;
	layout->offset = offset;
	if (layout->conversion.operation == BC_REENCRYPT)
		layout->conversion.done = part->start * BC_SECTOR;
}

/* The last encrypted segment stands for them all, since that one has the header's key. */
int bc_dm_segments_read(const struct bc_dm_device *dm, struct bc_mapping *mapping,
			struct bc_dm_source *source)
{
	struct bc_layout *layout = &mapping->layout;
	enum bc_operation operation = layout->conversion.operation ?: BC_REENCRYPT;
	struct bc_dm_source first = { 0 }, found;
	bool has_zone = false;

	*source = first;
	layout->conversion.operation = operation;
	layout->sector_size = BC_SECTOR;
	bc_text_copy(layout->cipher, sizeof(layout->cipher), "none");
	for (const struct bc_dm_part *part = dm->parts; part < dm->parts + dm->part_count; part++) {
		struct bc_mapping trial = *mapping;

		if (!strcmp(part->target, "linear"))
			take_plain(part, mapping, source);
		if (!bc_dm_part_parse(part, &trial, &found))
			continue;
		if (strcmp(part->target, mapping->backend->name) != 0)
			return -ENODEV;
		if (is_in_memory(found.device)) {
			take_zone(part, &trial.layout, layout);
			has_zone = true;
			continue;
		}
		*mapping = trial;
		*source = found;
		if (!part->start)
			first = found;
		/* Of an encryption's two, the head is aside until the end, and is not counted. */
		if (operation == BC_ENCRYPT && (part->start || layout->offset <= 2 * BC_MIB))
			layout->conversion.done += part->sectors * BC_SECTOR;
	}
	if (operation == BC_REENCRYPT && !has_zone && first.key[0] &&
	    (strcmp(first.key, source->key) != 0 ||
	     !strcmp(dm->parts[dm->part_count - 1].target, "error")))
		layout->conversion.done = dm->parts[0].sectors * BC_SECTOR;
	return 0;
}
