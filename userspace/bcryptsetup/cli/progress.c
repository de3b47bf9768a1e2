// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/progress.h"

#include <signal.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/report.h"
#include "base/text.h"

#define REDRAW_SECONDS 0.25

struct cli_option opt_progress_json = {
	.name = "progress-json",
	.help = "print the progress to standard output, as one JSON object on each line",
};

static struct {
	const char *step;
	uint64_t first, done; /* a job that is resumed does not start at 0 */
	double start, drawn;
	bool line_open, may_stop;
} progress;

static volatile sig_atomic_t stop_wanted;

static void want_stop(int number)
{
	(void)number;
	stop_wanted = true;
}

static void catch_signals(void)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP };
	struct sigaction action = { .sa_handler = want_stop, .sa_flags = SA_RESTART }, before;

	/* Under nohup, one is ignored on purpose. */
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		if (!sigaction(signals[i], NULL, &before) && before.sa_handler != SIG_IGN)
			sigaction(signals[i], &action, NULL);
}

void cli_progress_allow_stop(void)
{
	progress.may_stop = true;
}

static void draw_line(uint64_t total, uint64_t rate)
{
	uint64_t done = progress.done;

	progress.line_open = true;
	fprintf(stderr, "\r%s: %s", progress.step, bc_size_text(done).text);
	if (total)
		fprintf(stderr, " of %s (%.0f%%)", bc_size_text(total).text,
			100 * (double)done / (double)total);
	if (rate)
		fprintf(stderr, ", %s/s", bc_size_text(rate).text);
	if (rate && total >= done)
		fprintf(stderr, ", %s left", bc_duration_text((total - done) / rate).text);
	fputs("\033[K", stderr);
}

/* A reader that has left is no reason to stop, nor to call the job a failure. */
static void print_json(uint64_t total, uint64_t rate)
{
	json_object *line = json_object_new_object();

	bc_report_text(line, "step", progress.step);
	bc_report_number(line, "done_bytes", progress.done);
	bc_report_number(line, "size_bytes", total);
	bc_report_number(line, "bytes_per_second", rate);
	if (rate)
		bc_report_number(line, "left_seconds", (total - progress.done) / rate);
	else
		bc_report_text(line, "left_seconds", NULL);
	if (line && (puts(json_object_to_json_string_ext(line, JSON_C_TO_STRING_SPACED)) < 0 ||
		     fflush(stdout))) {
		__fpurge(stdout);
		clearerr(stdout);
	}
	bc_report_give(line, NULL, 0);
}

bool cli_progress(const char *step, uint64_t done, uint64_t total, void *unused)
{
	double now = bc_clock();
	uint64_t rate;

	(void)unused;
	if (step != progress.step || done < progress.done) {
		cli_progress_end();
		progress.step = step;
		progress.first = done;
		progress.start = now;
		progress.drawn = 0;
		if (progress.may_stop)
			catch_signals();
	}
	progress.done = done;
	if (now - progress.drawn < REDRAW_SECONDS && done != total && !stop_wanted)
		return true;
	progress.drawn = now;
	rate = (uint64_t)((double)(done - progress.first) / MAX(now - progress.start, 1e-3));
	if (opt_progress_json.given)
		print_json(total, rate);
	else if (isatty(STDERR_FILENO))
		draw_line(total, rate);
	return !stop_wanted;
}

void cli_progress_end(void)
{
	if (progress.line_open)
		fputc('\n', stderr);
	progress.line_open = false;
}
