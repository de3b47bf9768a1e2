/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What encrypting, re-encrypting, decrypting and converting a header have in common. */
#ifndef BC_OPS_CONVERT_JOB_H
#define BC_OPS_CONVERT_JOB_H

#include "lib/convert/converter.h"
#include "lib/device/file_system.h"
#include "lib/ops/load.h"

struct bc_job {
	struct bc_request *request;
	struct bcs_conversion_params params;
	enum bc_operation operation;

	struct bc_device *data, *header; /* the second only for a detached header */
	struct bc_volume *volume;
	struct bc_converter converter;
	const struct bc_mapping *mapping; /* if the volume is open */

	/* For the report. */
	bool changed;
	uint64_t dropped;
	char backup[PATH_MAX];
};

/* job.c */
/* Refuses the settings that @operation does not take. End it after a failure too. */
int bc_job_begin(struct bc_job *job, struct bc_request *request,
		 const struct bcs_conversion_params *params, enum bc_operation operation);
/* Reports, unless @err, which it returns. */
int bc_job_end(struct bc_job *job, char **json, int err);

static inline struct bc_device *bc_job_bands(const struct bc_job *job)
{
	return job->header ?: job->data;
}

/*
 * Opens ->data, and but for an encryption ->header. With a @mapping, the volume may be open,
 * and may then be given by its name; ->mapping is set if it is.
 */
int bc_job_open_data(struct bc_job *job, struct bc_mapping *mapping);
/* Whether ->data is the cleartext of one of our mappings, which @mapping then gets. */
bool bc_job_is_cleartext(const struct bc_job *job, struct bc_mapping *mapping);
/* Refuses a new file among the devices, where it would not outlast a restart. */
int bc_check_lasting_place(const char *path);
/* Keeps other conversions away. The second keeps every other user away too, unless it is open. */
int bc_job_exclude_others(struct bc_job *job);
int bc_job_claim(struct bc_job *job);
/* Reads ->volume. */
int bc_job_read(struct bc_job *job);
/* Refuses another conversion than the job's, and a volume that none can take. Needs no key. */
int bc_job_check_volume(const struct bc_job *job);
/* Unless @secret is NULL, it gets the passphrase or key file that was given. */
int bc_job_unlock(struct bc_job *job, struct bc_secret *secret);
/* Before a conversion is announced: the checks on the data, and in *@flags what the header keeps. */
int bc_job_check_data(const struct bc_job *job, uint32_t *flags);
/* Sets up ->converter, for a volume that is converting. */
int bc_job_load(struct bc_job *job);
/* Fails if one of its files was deleted or moved. A header file is first put back. */
int bc_job_check_kept(const struct bc_job *job);

/* room.c */
/* A file's holes are filled, and it may grow by @growth. */
int bc_job_check_space(const struct bc_job *job, uint64_t growth);
/* Whether @layout lies on whole blocks of the device. */
int bc_job_check_blocks(const struct bc_job *job, const struct bc_layout *layout);
/* Whether @content can live on sectors of @wanted bytes, as it did on those of @present. */
int bc_job_check_sectors(const struct bc_job *job, const struct bc_file_system *content,
			 uint32_t present, uint32_t wanted);
/* Whether @content, which has @size bytes to itself now, ends within @room. */
int bc_job_check_fit(const struct bc_job *job, const struct bc_file_system *content, uint64_t size,
		     uint64_t room);
/* The length of a file before an interrupted start added to it; @content starts at @offset. */
uint64_t bc_job_file_length(const struct bc_job *job, const struct bc_file_system *content,
			    uint64_t offset);
/* With only tail bands, a reader looks for them at the device's end alone. */
int bc_job_move_tail_to_end(struct bc_job *job);
/*
 * Finishes an interrupted bc_tail_remove() whose headers are gone. 1 if there was one. @reach tells
 * where on the device the content ends, or 0.
 */
int bc_job_finish_removal(struct bc_job *job, int (*reach)(struct bc_job *job, uint64_t *end));

/* run.c. Just before the first write. Unless @size is 0, it tells that none of that much is done. */
int bc_job_commence(struct bc_job *job, uint64_t size);
/* Converts all that is left, at the rate asked for and with progress. */
int bc_job_run(struct bc_job *job);

/* from_luks.c and to_luks.c */
int bc_job_take_over(struct bc_job *job, const struct bcs_enrol_params *enrol);
int bc_job_hand_over(struct bc_job *job, const struct bcs_enrol_params *enrol);
/* convert.c. A new file for the old header, whose name goes in ->backup. */
int bc_job_create_backup(struct bc_job *job, const char *type, struct bc_device **file);
void bc_job_warn_after_swap(const struct bc_job *job);

#endif
