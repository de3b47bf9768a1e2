/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A file that travels on a stick beside its volumes. None is ever overwritten. */
#ifndef BC_STICK_TOOL_H
#define BC_STICK_TOOL_H

#include "lib/device/device.h"

struct bc_stick_tool {
	const char *name;
	mode_t mode;

	char path[PATH_MAX];
	void *content; /* NULL unless it is still to be written */
	size_t size;
	struct bc_device *written;
};

/* Take its content from the file @source, or from @text. */
int bc_stick_tool_load(struct bc_stick_tool *tool, const char *source);
int bc_stick_tool_set(struct bc_stick_tool *tool, const char *text);

/* -EEXIST if @folder has something else by its name. An identical file leaves nothing to write. */
int bc_stick_tool_plan(struct bc_stick_tool *tool, const char *folder);
int bc_stick_tool_write(struct bc_stick_tool *tool);
/* After a failure, this removes what was written. */
void bc_stick_tool_release(struct bc_stick_tool *tool, bool failed);

#endif
