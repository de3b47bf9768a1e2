// SPDX-License-Identifier: GPL-2.0-or-later
/* From what the user names to the devices of a conversion. */
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "lib/ops/convert/job.h"

bool bc_job_is_cleartext(const struct bc_job *job, struct bc_mapping *mapping)
{
	return job->data->is_block && !bc_mapping_find(job->data->path, mapping) &&
	       mapping->devno == job->data->devno;
}

/* A mapping's cleartext may hold a volume in turn, which is then the one that is meant. */
static bool means_mapping(const struct bc_job *job, struct bc_mapping *mapping)
{
	struct bc_identity identity;

	if (job->operation == BC_ENCRYPT || job->operation == BC_TAKE_OVER ||
	    !bc_job_is_cleartext(job, mapping))
		return false;
	/* To read these could wait for ever. */
	if (mapping->state != BC_MAPPING_ACTIVE || mapping->layout.conversion.operation)
		return true;
	if (bc_volume_identify(bc_job_bands(job), &identity))
		return false;
	return job->header ? !strcmp(identity.uuid, mapping->layout.uuid) :
			     identity.class == BC_HEADER_ABSENT;
}

int bc_job_open_data(struct bc_job *job, struct bc_mapping *mapping)
{
	const struct bcs_volume_params *params = &job->request->volume;
	const char *name = params->device;
	struct bc_mapping found;
	struct stat st;
	bool named = !strchr(name, '=') && (stat(name, &st) || S_ISDIR(st.st_mode)) &&
		     !bc_mapping_find(name, &found);
	int err = named ? 0 : bc_load_device(&job->data, name, BC_DEVICE_WRITE);

	if (!err && params->header && job->operation != BC_ENCRYPT)
		err = bc_load_device(&job->header, params->header, BC_DEVICE_WRITE);
	if (!err && (named || means_mapping(job, &found))) {
		bc_device_close(job->data);
		job->data = NULL;
		if (!mapping)
			return bc_fail(-EBUSY,
				       "%s is the open volume on %s; close it, and name that", name,
				       found.device);
		err = bc_mapping_reach(&found, BC_DEVICE_WRITE, &job->data);
	}
	if (err || !mapping || bc_mapping_find_on(job->data, mapping))
		return err;
	job->mapping = mapping;
	/* Through the loop device that we made, the file's locks could not be taken. */
	if (job->data->is_block && job->data->devno == mapping->loop)
		return bc_fail(-EBUSY, "%s is the loop device of %s; name that", job->data->path,
			       mapping->name);
	return 0;
}

int bc_check_lasting_place(const char *path)
{
	if (!bc_text_after(path, "/dev/") || bc_text_after(path, "/dev/shm/"))
		return 0;
	return bc_fail(-ENODEV,
		       "a new file at %s would be gone after a restart; name a place on a disk",
		       path);
}
