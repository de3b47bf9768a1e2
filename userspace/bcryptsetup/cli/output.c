// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/output.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/report.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/option.h"
#include "cli/progress.h"

static void print_message(const char *prefix, const char *message)
{
	char *escaped = bc_escape(message, BC_ESCAPE_TERMINAL);

	cli_progress_end();
	fflush(stdout);
	fprintf(stderr, "bcryptsetup: %s%s\n", prefix, escaped ?: "out of memory");
	free(escaped);
}

void cli_log(enum bcs_log_level level, const char *message, void *unused)
{
	(void)unused;
	if (level != BCS_LOG_DEBUG || opt_debug.given)
		print_message(level == BCS_LOG_DEBUG   ? "debug: " :
			      level == BCS_LOG_WARNING ? "warning: " :
							 "",
			      message);
}

void cli_print_failure(int err, int exit_code)
{
	struct bc_failure failure = bc_failure_save(err);
	json_object *object = opt_json.given ? json_object_new_object() : NULL;
	char *escaped;

	if (!object) {
		print_message("", failure.message);
		return;
	}
	escaped = bc_escape(failure.message, BC_ESCAPE_TERMINAL);
	bc_report_text(object, "error", bcs_status_name(bc_status_of(&failure)));
	bc_report_number(object, "exit_code", exit_code);
	bc_report_text(object, "message", escaped);
	fflush(stdout);
	fprintf(stderr, "%s\n",
		json_object_to_json_string_ext(object, JSON_C_TO_STRING_SPACED |
							       JSON_C_TO_STRING_NOSLASHESCAPE));
	json_object_put(object);
	free(escaped);
}

bool cli_is_stdout(const char *path)
{
	struct stat named, ours;

	return path && !stat(path, &named) && !fstat(STDOUT_FILENO, &ours) &&
	       named.st_dev == ours.st_dev && named.st_ino == ours.st_ino;
}

void cli_ignore_write_signals(void)
{
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

int cli_print_secret(const void *secret, size_t size)
{
	const char *text = secret;

	for (ssize_t done; size; text += done, size -= done) {
		done = TEMP_FAILURE_RETRY(write(STDOUT_FILENO, text, size));
		if (done < 0)
			return bc_fail_errno("cannot write to standard output");
	}
	return 0;
}
