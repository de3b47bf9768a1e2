// SPDX-License-Identifier: GPL-2.0-or-later
/* A volume in a new file on a stick, and beside it the tools that open it on other machines. */
#include <string.h>

#include "base/text.h"
#include "lib/mount/mkfs.h"
#include "lib/ops/make_volume.h"
#include "lib/stick/folder.h"
#include "lib/stick/name.h"
#include "lib/stick/tool.h"

#define PAGE_NAME "open-volume.html"

/* ASCII with CRLF, which every editor shows rightly. One note serves all of a stick's volumes. */
static const char note[] =
	"This folder holds an encrypted volume: a large file, such as vault.img.\r\n"
	"To read it, open " PAGE_NAME
	" in a web browser, pick that file and type its passphrase.\r\n"
	"To change what is in it, use Linux: bcryptsetup mount vault.img FOLDER\r\n";

enum {
	PAGE,
	COMMAND,
	NOTE,
	TOOLS
};

struct job {
	const char *file;
	uint64_t file_size;
	struct bc_stick_folder folder;
	struct bc_stick_tool tools[TOOLS];
};

static int check_name(const struct job *job)
{
	const char *name = basename(job->file);

	for (int i = 0; i < TOOLS; i++)
		if (!strcasecmp(name, job->tools[i].name))
			return bc_fail(-EINVAL, "%s is the name of a tool; give another {device}",
				       name);
	return bc_stick_name_check(job->file);
}

static int check(void *context, uint64_t file_size)
{
	struct job *job = context;
	uint64_t tools_size = 0;
	int err = check_name(job);

	job->file_size = file_size;
	for (int i = 0; !err && i < TOOLS; i++) {
		err = bc_stick_tool_plan(&job->tools[i], job->folder.path);
		tools_size += job->tools[i].size;
	}
	return err ?: bc_stick_folder_check_room(&job->folder, file_size, tools_size);
}

static int write_tools(void *context)
{
	struct job *job = context;
	/* Before the first write, so that the client knows to cancel the job and not just exit. */
	int err = bc_progress("filling", 0, job->file_size);

	for (int i = 0; !err && i < TOOLS; i++)
		err = bc_stick_tool_write(&job->tools[i]);
	return err;
}

static int finish(void *context)
{
	struct job *job = context;

	return bc_stick_folder_flush(&job->folder);
}

static int prepare(const struct bc_request *request, const struct bcs_stick_params *params,
		   const struct bcs_enrol_params *enrol, char **json)
{
	struct job job = {
		.file = request->volume.device,
		.tools = { [PAGE] = { .name = PAGE_NAME, .mode = 0644 },
			   [COMMAND] = { .name = "bcryptsetup", .mode = 0755 },
			   [NOTE] = { .name = "HOW-TO-OPEN.txt", .mode = 0644 } },
	};
	const struct bc_companion companion = { check, write_tools, finish, &job };
	const struct bcs_format_params format = {
		.struct_size = sizeof(format),
		.size = params->size,
		.label = params->label,
		.file_system = "exfat",
	};
	int err = bc_stick_folder_open(&job.folder, job.file, bc_forced(request));

	if (!err)
		err = bc_stick_tool_load(&job.tools[PAGE], params->page);
	if (!err && params->command)
		err = bc_stick_tool_load(&job.tools[COMMAND], params->command);
	if (!err)
		err = bc_stick_tool_set(&job.tools[NOTE], note);
	if (!err)
		err = bc_make_volume(request, &format, enrol, &companion, json);
	for (int i = 0; i < TOOLS; i++)
		bc_stick_tool_release(&job.tools[i], err);
	bc_stick_folder_close(&job.folder);
	return err;
}

static int take_and_prepare(const struct bc_request *request, const struct bcs_stick_params *theirs,
			    const struct bcs_enrol_params *enrol, char **json)
{
	struct bcs_stick_params params;
	int err = bc_params_take(&params, theirs) ?: bc_params_require(params.page, "page");

	if (err)
		return err;
	if (!params.size)
		return bc_fail(-EINVAL, "give the volume a {size}, such as 2G");
	if (params.size < BC_MKFS_EXFAT_MIN)
		return bc_fail(-EINVAL, "a {size} of %s is too small; give 3M or more, such as 2G",
			       bc_size_text(params.size).text);
	return bc_refuse_setting(request->volume.header, "{header}", "on a stick") ?:
		       prepare(request, &params, enrol, json);
}

enum bcs_status bcs_prepare_stick(struct bcs_volume *volume, const struct bcs_stick_params *params,
				  struct bcs_key *new_key, const struct bcs_enrol_params *enrol,
				  unsigned int flags, char **json)
{
	BC_GIVE(json, NULL);
	return BC_VOLUME_CALL(volume, new_key, flags, BCS_FORCE,
			      take_and_prepare(request, params, enrol, json));
}
