// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/output.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"

#define REDRAW_SECONDS 0.25

static struct {
	const char *what;
	uint64_t done;
	double start, drawn;
	bool line_open;
} progress;

void cli_note(const char *format, ...)
{
	char message[BC_MESSAGE_MAX + 32], *escaped;
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	escaped = bc_escape(message, BC_ESCAPE_TERMINAL);
	cli_progress_end();
	fflush(stdout);
	fprintf(stderr, "bcryptsetup: %s\n", escaped ? escaped : "out of memory");
	free(escaped);
}

void cli_log(enum bcs_log_level level, const char *message, void *unused)
{
	(void)unused;
	if (level != BCS_LOG_DEBUG)
		cli_note("%s%s", level == BCS_LOG_WARNING ? "warning: " : "", message);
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

static void draw_progress(uint64_t done, uint64_t total)
{
	double time = bc_clock(), rate = (double)done / MAX(time - progress.start, 1e-3);

	if (time - progress.drawn < REDRAW_SECONDS && done != total)
		return;
	progress.drawn = time;
	progress.line_open = true;
	fprintf(stderr, "\r%s: %s", progress.what, bc_size_text(done).text);
	if (total)
		fprintf(stderr, " of %s (%.0f%%)", bc_size_text(total).text,
			100 * (double)done / (double)total);
	fprintf(stderr, ", %s/s", bc_size_text((uint64_t)rate).text);
	if (done && total >= done)
		fprintf(stderr, ", %s left",
			bc_duration_text((uint64_t)((double)(total - done) / rate)).text);
	fputs("\033[K", stderr);
}

bool cli_progress(const char *step, uint64_t done, uint64_t total, void *unused)
{
	(void)unused;
	if (step != progress.what || done < progress.done) {
		cli_progress_end();
		progress.what = step;
		progress.start = bc_clock();
		progress.drawn = 0;
	}
	progress.done = done;
	draw_progress(done, total);
	return true;
}

void cli_progress_end(void)
{
	if (progress.line_open)
		fputc('\n', stderr);
	progress.line_open = false;
}
