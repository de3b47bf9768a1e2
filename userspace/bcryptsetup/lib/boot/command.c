// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/boot/command.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

#define TAIL_LINES 3
#define TAIL_WIDTH 200

int bc_command_read(const char *command, void (*visit)(char *line, void *context), void *context)
{
	char tail[TAIL_LINES][TAIL_WIDTH] = { 0 }, *script, *line = NULL;
	size_t size = 0;
	FILE *output;

	/* cron's PATH, and that of `su`, lack the sbin folders. */
	if (asprintf(&script, "export PATH=\"$PATH:/usr/sbin:/sbin\"; exec %s 2>&1 </dev/null",
		     command) < 0)
		return bc_fail_memory();
	output = popen(script, "re"); /* NOLINT(cert-env33-c): no user's text is in a command */
	free(script);
	if (!output)
		return bc_fail_errno("cannot run %s", command);
	while (getline(&line, &size, output) >= 0) {
		line[strcspn(line, "\n")] = '\0';
		if (!*line)
			continue;
		memmove(tail[0], tail[1], sizeof(tail) - sizeof(tail[0]));
		snprintf(tail[TAIL_LINES - 1], TAIL_WIDTH, "%s", line);
		visit(line, context);
	}
	free(line);
	if (!pclose(output))
		return 0;
	return bc_fail(-EIO, "%s%s%s%s%s", tail[0], *tail[0] ? "; " : "", tail[1],
		       *tail[1] ? "; " : "", *tail[2] ? tail[2] : "it ended without a message");
}
