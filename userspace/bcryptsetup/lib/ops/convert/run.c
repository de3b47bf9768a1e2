// SPDX-License-Identifier: GPL-2.0-or-later
/* The pace of a conversion. It goes in strides, between which the volume is settled. */
#include <unistd.h>

#include "base/clock.h"
#include "lib/convert/online.h"
#include "lib/ops/convert/job.h"

/*
 * How long a stride should take. On an open volume some I/O waits for all of it, and each costs two
 * changes of table, which take the kernel tens of milliseconds.
 */
#define CLOSED_SECONDS 1.0
#define OPEN_SECONDS 0.5
#define STRIDE_UNIT (64 * BC_KIB)
#define CLOSED_FIRST BC_MIB
#define OPEN_FIRST (8 * BC_MIB)
#define STRIDE_MIN BC_MIB /* on a busy disk, the flushes alone may take the whole time */
#define STRIDE_MAX (1024 * BC_MIB)
#define STRIDE_GROWTH 16
#define NAP_SECONDS 0.2

int bc_job_commence(struct bc_job *job, uint64_t size)
{
	int err = size ? bc_progress(bc_operation_words(job->operation)->doing, 0, size) : 0;

	job->changed = !err;
	return err;
}

static int tell(const struct bc_job *job)
{
	const struct bc_converter *converter = &job->converter;
	int err = bc_progress(bc_operation_words(job->operation)->doing,
			      bc_converter_done(converter), converter->layout.size);

	return bc_converter_left(converter) ? err : 0;
}

static uint64_t limit_stride(const struct bc_job *job, double size)
{
	uint64_t most =
		job->params.max_rate ? MIN(job->params.max_rate / 4, STRIDE_MAX) : STRIDE_MAX;

	return MAX(ROUND_DOWN(MIN(MAX((uint64_t)size, STRIDE_MIN), most), STRIDE_UNIT),
		   STRIDE_UNIT);
}

/* Until @size bytes since @start are within the rate. */
static int await_rate(const struct bc_job *job, double start, uint64_t size)
{
	double due = job->params.max_rate ? start + (double)size / (double)job->params.max_rate : 0;
	int err = 0;

	for (double wait; !err && (wait = due - bc_clock()) > 0;) {
		usleep((useconds_t)(MIN(wait, NAP_SECONDS) * 1e6));
		err = tell(job);
	}
	return err;
}

static int stride_on(struct bc_job *job, struct bc_online *online)
{
	struct bc_converter *converter = &job->converter;
	uint64_t stride = limit_stride(job, online ? OPEN_FIRST : CLOSED_FIRST);
	double seconds = online ? OPEN_SECONDS : CLOSED_SECONDS, last = bc_clock();
	int err = tell(job);

	while (!err && bc_converter_left(converter)) {
		err = await_rate(job, last, MIN(stride, bc_converter_left(converter)));
		last = bc_clock();
		if (!err)
			err = online ? bc_online_advance(online, stride) :
				       bc_converter_advance(converter, stride);
		stride = limit_stride(
			job,
			(double)stride * MIN(seconds / (converter->seconds + 1e-6), STRIDE_GROWTH));
		if (!err)
			err = bc_job_check_kept(job) ?: tell(job);
	}
	return err == -EINTR ? bc_job_check_kept(job) ?: err : err;
}

int bc_job_run(struct bc_job *job)
{
	const struct bc_operation_words *words = bc_operation_words(job->operation);
	const struct bc_converter *converter = &job->converter;
	struct bc_online *online = NULL;
	int err = job->mapping ? bc_online_begin(&online, job->mapping, &job->converter) : 0;

	job->changed = true;
	err = bc_online_end(online, err ?: stride_on(job, online));
	if (!err || err == -ENODEV)
		return err;
	return bc_fail(err, "%s; %s is %s (%.0f%%), and can be opened as it is",
		       err == -EINTR ? "stopped" : bc_error_message(), job->data->path,
		       words->state,
		       100 * (double)bc_converter_done(converter) / (double)converter->layout.size);
}
