// SPDX-License-Identifier: GPL-2.0-or-later
/* Swapping a LUKS header for ours, or ours for LUKS2. */
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "lib/ops/convert/job.h"

#define BACKUPS_MAX 99

/* An interrupted run has left a file of that name, which may or may not be whole. */
int bc_job_create_backup(struct bc_job *job, const char *type, struct bc_device **file)
{
	const char *path = job->data->path, *slash = strrchr(path, '/');
	struct stat st;
	size_t length;
	int err = -EEXIST;

	if (job->params.backup ?
		    !bc_text_copy(job->backup, sizeof(job->backup) - 4, job->params.backup) :
		    !bc_text_format(job->backup, sizeof(job->backup) - 4, "%s.%s-header",
				    slash ? slash + 1 : path, type))
		return bc_fail(-EINVAL, "the name of {backup} is too long");
	if (!stat(job->backup, &st) && !S_ISREG(st.st_mode))
		return bc_fail(-EINVAL, "%s is not a file; name a new one with {backup}",
			       job->backup);
	if (bc_check_lasting_place(job->backup))
		return -ENODEV;
	length = strlen(job->backup);
	for (int number = 1; err == -EEXIST && number <= BACKUPS_MAX; number++) {
		if (number > 1)
			bc_text_format(job->backup + length, sizeof(job->backup) - length, ".%d",
				       number);
		err = bc_device_open(file, job->backup, BC_DEVICE_CREATE);
	}
	if (err)
		return bc_fail(err,
			       "%s; the old header is saved first, so name a place with {backup}",
			       bc_error_message());
	return 0;
}

void bc_job_warn_after_swap(const struct bc_job *job)
{
	bool ours = job->operation == BC_TAKE_OVER;

	if (job->backup[0])
		bc_warn("the old header is saved in %s, and its keys still open the data; delete it once "
			"the new header has served you",
			job->backup);
	bc_warn("if %s is opened at boot, move its line from /etc/%s to /etc/%s and rebuild the "
		"initramfs, or the next boot will not unlock it%s",
		job->data->path, ours ? "crypttab" : "bcrypttab", ours ? "bcrypttab" : "crypttab",
		ours ? "; GRUB cannot read it at all" : "");
}

static int convert(struct bc_job *job, const struct bcs_enrol_params *enrol)
{
#ifdef BC_PORTABLE
	(void)job, (void)enrol;
	return bc_fail(-EPROTONOSUPPORT,
		       "this portable build cannot convert headers; use the full bcryptsetup");
#else
	int err = bc_refuse_setting(
		job->request->volume.header, "{header}",
		bc_words("here; for a detached header, use {bcs_adopt()} or {bcs_to_luks()}"));

	if (!err)
		err = bc_job_open_data(job, NULL) ?: bc_job_claim(job);
	if (err)
		return err;
	return job->operation == BC_TAKE_OVER ? bc_job_take_over(job, enrol) :
						bc_job_hand_over(job, enrol);
#endif
}

static int run(struct bc_request *request, const char *to, const struct bcs_enrol_params *enrol,
	       const struct bcs_conversion_params *params, char **json)
{
	struct bc_job job;
	int err;

	if (!to || !bc_text_is_choice("bcrypt|luks2", to))
		return bc_fail(-EINVAL, "say what to convert to, with {to} bcrypt or {to} luks2");
	err = bc_job_begin(&job, request, params,
			   strcmp(to, "bcrypt") ? BC_HAND_OVER : BC_TAKE_OVER);
	return bc_job_end(&job, json, err ?: convert(&job, enrol));
}

enum bcs_status bcs_convert(struct bcs_volume *volume, struct bcs_key *key, const char *to,
			    const struct bcs_enrol_params *enrol,
			    const struct bcs_conversion_params *params, unsigned int flags,
			    char **json)
{
	BC_GIVE(json, NULL);
	return BC_VOLUME_CALL(volume, key, flags, BCS_FORCE, run(request, to, enrol, params, json));
}
