// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/transfer/pipeline.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "base/host.h"
#include "base/text.h"
#include "lib/device/device.h"

#define MEMORY (32 * BC_MIB)
#define CACHED_CHUNK (512 * BC_KIB) /* stays in a core's cache from the read to the write */
#define DIRECT_CHUNK (4 * BC_MIB)
#define WORKERS_MIN 2
#define WORKERS_MAX 64

struct run {
	const struct bc_pipeline *pipeline;
	size_t chunk_size;
	struct bc_host *host;

	pthread_mutex_t taking;
	uint64_t taken;
	bool ended;

	pthread_mutex_t putting;
	pthread_cond_t turn;
	uint64_t done;
	struct bc_failure failure; /* the first in the order of the stream */
};

struct worker {
	struct run *run;
	pthread_t thread;
	uint8_t *buffer;
};

static int step(const struct run *run, int (*function)(void *, struct bc_chunk *),
		struct bc_chunk *chunk)
{
	return function && chunk->size ? function(run->pipeline->context, chunk) : 0;
}

static int take(struct run *run, struct bc_chunk *chunk)
{
	int err;

	pthread_mutex_lock(&run->taking);
	chunk->offset = run->taken;
	chunk->size = run->ended ? 0 : MIN(run->chunk_size, run->pipeline->limit - run->taken);
	err = step(run, run->pipeline->take, chunk);
	run->taken += chunk->size;
	run->ended = err || chunk->size < run->chunk_size;
	pthread_mutex_unlock(&run->taking);
	return err;
}

/* A chunk that has failed with @err waits for its turn too, so that all before it are put. */
static bool put(struct run *run, struct bc_chunk *chunk, int err)
{
	bool stopped;

	pthread_mutex_lock(&run->putting);
	while (!run->failure.err && run->done != chunk->offset)
		pthread_cond_wait(&run->turn, &run->putting);
	stopped = run->failure.err;
	pthread_mutex_unlock(&run->putting);
	if (stopped)
		return false;

	if (err)
		chunk->size = 0;
	else
		err = step(run, run->pipeline->put, chunk);

	pthread_mutex_lock(&run->putting);
	run->done += chunk->size;
	if (err)
		run->failure = bc_failure_save(err);
	pthread_mutex_unlock(&run->putting);
	pthread_cond_broadcast(&run->turn);
	return !err;
}

static void *work(void *argument)
{
	const struct worker *worker = argument;
	struct bc_chunk chunk = { .data = worker->buffer };
	struct run *run = worker->run;

	bc_host_switch(run->host);
	for (;;) {
		int err = take(run, &chunk);

		if (!err && !chunk.size)
			return NULL;
		if (!err)
			err = step(run, run->pipeline->convert, &chunk);
		if (!put(run, &chunk, err))
			return NULL;
	}
}

static size_t count_workers(void)
{
	cpu_set_t cpus;

	if (sched_getaffinity(0, sizeof(cpus), &cpus))
		return WORKERS_MAX; /* more CPUs than the set holds */
	return MAX(WORKERS_MIN, MIN(CPU_COUNT(&cpus), WORKERS_MAX));
}

int bc_pipeline_run(const struct bc_pipeline *pipeline, uint64_t *done)
{
	size_t count = count_workers(), started = 1;
	struct run run = {
		.host = bc_host(),
		.pipeline = pipeline,
		.chunk_size = MIN(pipeline->direct_io ? DIRECT_CHUNK : CACHED_CHUNK,
				  ROUND_DOWN(MEMORY / count, CACHED_CHUNK)),
		.taking = PTHREAD_MUTEX_INITIALIZER,
		.putting = PTHREAD_MUTEX_INITIALIZER,
		.turn = PTHREAD_COND_INITIALIZER,
	};
	uint8_t *buffers = bc_device_buffer(count * run.chunk_size);
	struct worker workers[WORKERS_MAX] = { { .run = &run, .buffer = buffers } };

	*done = 0;
	if (!buffers)
		return -ENOMEM;
	bc_debug("copying with up to %zu threads", count);
	/* If a thread cannot be started, the others do its share. */
	for (; started < count; started++) {
		workers[started].run = &run;
		workers[started].buffer = buffers + started * run.chunk_size;
		if (pthread_create(&workers[started].thread, NULL, work, &workers[started]))
			break;
	}
	work(&workers[0]);
	for (size_t i = 1; i < started; i++)
		pthread_join(workers[i].thread, NULL);

	explicit_bzero(buffers, count * run.chunk_size);
	free(buffers);
	*done = run.done;
	return bc_failure_restore(&run.failure);
}
