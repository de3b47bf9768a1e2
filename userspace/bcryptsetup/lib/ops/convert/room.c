// SPDX-License-Identifier: GPL-2.0-or-later
/* Whether a conversion fits its device, and the space that the tail bands take. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "lib/convert/tail.h"
#include "lib/device/free_space.h"
#include "lib/ops/convert/job.h"

/* For the bands' spare space, and for what the file system itself needs. */
#define SPACE_MARGIN BC_MIB
#define SHRINK_NAME "shrinking"

int bc_job_check_space(const struct bc_job *job, uint64_t growth)
{
	bool rewrites = job->operation <= BC_DECRYPT && !(job->request->flags & BCS_SPARSE);
	uint64_t holes = rewrites ? bc_room_for_holes(job->data) : 0;
	uint64_t room = bc_room_beside(job->data), needed = holes + growth;

	if (!needed || needed + SPACE_MARGIN <= room)
		return 0;
	return bc_fail(-ENOSPC,
		       "%s: no space: it %s %s more, and its file system has %s; free some%s",
		       job->data->path, holes ? "is sparse, and would take" : "needs",
		       bc_size_text(needed + SPACE_MARGIN).text, bc_size_text(room).text,
		       holes && job->operation != BC_ENCRYPT ?
			       bc_words(", or keep its holes with {BCS_SPARSE}") :
			       "");
}

/* To write part of a block rewrites all of it, which no record would cover. */
int bc_job_check_blocks(const struct bc_job *job, const struct bc_layout *layout)
{
	if ((layout->offset | layout->size) % job->data->block_size == 0)
		return 0;
	return bc_fail(-EOPNOTSUPP,
		       "the data of %s does not lie on its %u-byte blocks; convert it in the "
		       "enclosure or on the disk that it was made on",
		       job->data->path, job->data->block_size);
}

int bc_job_check_sectors(const struct bc_job *job, const struct bc_file_system *content,
			 uint32_t present, uint32_t wanted)
{
	const struct bc_signature *signature = &content->signature;
	uint32_t floor = MAX(job->data->block_size, BC_SECTOR);

	present = MAX(present, floor);
	wanted = MAX(wanted, floor);
	if (!signature->type[0] || wanted == present || bc_forced(job->request))
		return 0;
	/* A partition table counts in sectors, so any change breaks it. */
	if (!signature->partition_table && (wanted < present || signature->block_size >= wanted))
		return 0;
	if (signature->block_size)
		return bc_fail(-EINVAL,
			       "the %s file system in %s has blocks of %" PRIu64
			       " bytes, and would not "
			       "mount on sectors of %u; give a smaller {sector_size}",
			       signature->type, job->data->path, signature->block_size, wanted);
	return bc_fail(
		-EEXIST,
		"%s holds %s, which may not work on sectors of %u bytes; leave {sector_size} "
		"out, or give {BCS_FORCE}",
		job->data->path, signature->type, wanted);
}

static int fail_too_large(const struct bc_job *job, const struct bc_file_system *content,
			  uint64_t room)
{
	const char *path = job->data->path, *type = content->signature.type;
	bool inside = job->operation == BC_TAKE_OVER;
	uint64_t target = ROUND_DOWN(room, BC_MIB), excess = content->size - room;
	struct bc_phrase command = bc_file_system_shrinker(
		content, inside ? "/dev/mapper/" SHRINK_NAME : path, target);

	if (!command.text[0] || !target)
		return bc_fail(
			-ENOSPC,
			"%s has no room for the bands (header copies): its %s cannot shrink; "
			"enlarge the device by %s, or use %s",
			path, type, bc_size_text(ROUND_UP(excess, BC_MIB)).text,
			bc_words_of(inside ? "{bcs_adopt()}" : "{header}"));
	if (inside)
		command = bc_words_format("`cryptsetup open %s " SHRINK_NAME
					  " && %.*s && cryptsetup close " SHRINK_NAME "`",
					  bc_shell_word(path).text, (int)strlen(command.text) - 2,
					  command.text + 1);
	return bc_fail(
		-ENOSPC,
		"%s has no room for the bands (header copies): its %s is %s too large; shrink "
		"it with %s",
		path, type, bc_size_text(excess).text, command.text);
}

int bc_job_check_fit(const struct bc_job *job, const struct bc_file_system *content, uint64_t size,
		     uint64_t room)
{
	const char *type = content->signature.type;

	if (content->size > room)
		return fail_too_large(job, content, room);
	if (content->size || size <= room || job->params.unused_size >= size - room)
		return 0;
	return bc_fail(
		-ENOSPC,
		"the bands (header copies) need the last %s of %s, and nothing tells whether %s%s "
		"uses them; if not, give {unused_size} %" PRIu64 "M; or use %s",
		bc_size_text(size - room).text, job->data->path, type[0] ? "its " : "its data",
		type, (uint64_t)(ROUND_UP(size - room, BC_MIB) / BC_MIB),
		bc_words_of(job->operation == BC_TAKE_OVER ? "{bcs_adopt()}" : "{header}"));
}

uint64_t bc_job_file_length(const struct bc_job *job, const struct bc_file_system *content,
			    uint64_t offset)
{
	uint64_t length;

	/* Since then, the file system may have been grown into the new space. */
	if (bc_tail_read_note(job->data, BC_NOTE_MAKING, false, &length) && length > offset &&
	    content->size <= length - offset)
		return length;
	return job->data->size;
}

int bc_job_move_tail_to_end(struct bc_job *job)
{
	struct bc_volume *volume = job->volume;
	uint64_t end = ROUND_DOWN(job->data->size, BC_BAND_SIZE);
	const struct bc_geometry geometry = { end, volume->header.data_size, end, false };
	int err;

	if (end == volume->header.volume_size)
		return 0;
	if (end < bc_data_end(&volume->header) + BC_BAND_PAIR)
		return bc_fail_as(BCS_TRUNCATED,
				  "%s has lost its last bands; enlarge it to %s again, and "
				  "run {bcs_repair()}",
				  job->data->path, bc_size_text(volume->header.volume_size).text);
	err = bc_volume_hold(volume) ?: bc_volume_resize(volume, &geometry);
	bc_device_unlock(volume->device);
	return err;
}

int bc_job_finish_removal(struct bc_job *job, int (*reach)(struct bc_job *job, uint64_t *end))
{
	struct bc_device *data = job->data;
	struct bc_identity identity;
	uint64_t length, end;
	int err;

	if (job->header || !bc_tail_read_note(data, BC_NOTE_REMOVING, false, &length))
		return 0;
	err = bc_volume_identify(data, &identity);
	if (err || identity.class == BC_HEADER_VALID)
		return err;
	err = reach(job, &end);
	/* A file system that has been grown since owns that space now. */
	if (err || end > length)
		return err;
	job->changed = true;
	return bc_tail_remove(data, length, ROUND_DOWN(data->size, BC_BAND_SIZE)) ?: 1;
}
