// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/stick/tool.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"

#define TOOL_MAX (256 * BC_MIB)

static int read_whole(const char *path, void **content, size_t *size)
{
	struct bc_device *file;
	int err = bc_device_open(&file, path, BC_DEVICE_READ);

	if (err)
		return err;
	if (!file->size || file->size > TOOL_MAX) {
		err = bc_fail(-EINVAL, "%s is %s, so it is no tool of ours; install it again", path,
			      file->size ? "too large" : "empty");
	} else {
		*size = file->size;
		*content = bc_device_buffer(*size);
		err = *content ? bc_device_read(file, *content, *size, 0) : -ENOMEM;
	}
	bc_device_close(file);
	return err;
}

int bc_stick_tool_load(struct bc_stick_tool *tool, const char *source)
{
	return read_whole(source, &tool->content, &tool->size);
}

int bc_stick_tool_set(struct bc_stick_tool *tool, const char *text)
{
	tool->content = strdup(text);
	tool->size = strlen(text);
	return tool->content ? 0 : bc_fail_memory();
}

static void drop_content(struct bc_stick_tool *tool)
{
	free(tool->content);
	tool->content = NULL;
	tool->size = 0;
}

static int fail_different(const struct bc_stick_tool *tool)
{
	return bc_fail(-EEXIST,
		       "%s is in the way: it is another file, an older copy or a changed one; "
		       "delete or rename it",
		       tool->path);
}

int bc_stick_tool_plan(struct bc_stick_tool *tool, const char *folder)
{
	void *found = NULL;
	struct stat st;
	size_t size;
	int err;

	if (!tool->content)
		return 0;
	if (!bc_text_format(tool->path, sizeof(tool->path), "%s/%s", folder, tool->name))
		return bc_fail(-EINVAL, "the path of the folder is too long");
	if (lstat(tool->path, &st))
		return errno == ENOENT ? 0 : bc_fail_errno("%s: cannot examine", tool->path);
	if (!S_ISREG(st.st_mode) || (uint64_t)st.st_size != tool->size)
		return fail_different(tool);
	err = read_whole(tool->path, &found, &size);
	if (!err && (size != tool->size || memcmp(found, tool->content, size) != 0))
		err = fail_different(tool);
	free(found);
	drop_content(tool);
	return err;
}

int bc_stick_tool_write(struct bc_stick_tool *tool)
{
	int err;

	if (!tool->content)
		return 0;
	err = bc_device_open(&tool->written, tool->path, BC_DEVICE_CREATE);
	if (err)
		return err;
	/* FAT and exFAT keep no modes, and may refuse this. */
	fchmod(tool->written->fd, tool->mode);
	tool->written->size = tool->size;
	return bc_device_write(tool->written, tool->content, tool->size, 0) ?:
		       bc_device_flush(tool->written);
}

void bc_stick_tool_release(struct bc_stick_tool *tool, bool failed)
{
	if (tool->written && failed)
		bc_device_unlink(tool->written);
	bc_device_close(tool->written);
	drop_content(tool);
}
