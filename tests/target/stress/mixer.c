// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "stress.h"

#define SECTOR 512
#define WORDS (SECTOR / 8)
#define MAX_PIECES 12
#define MAX_BYTES_IN_FLIGHT (24 << 20)

struct request {
	struct iocb iocb;
	size_t first, count; /* sectors */
	uint8_t *memory;
	struct iovec pieces[MAX_PIECES];
};

uint64_t mixer_draw(struct mixer *mixer, uint64_t limit)
{
	return scramble(mixer->seed << 40 ^ mixer->draws++) % limit;
}

/* Fills or checks @size bytes, which are those from @sector on. */
static void visit(const struct mixer *mixer, void *bytes, size_t size, size_t sector, bool fill)
{
	for (uint64_t *words = bytes; size; size -= SECTOR, words += WORDS, sector++) {
		uint64_t generation = mixer->generations[sector];
		uint64_t base = scramble(scramble(mixer->seed << 32 | generation) ^ sector);
		uint64_t wrong = 0;

		for (size_t i = 0; i < WORDS; i++) {
			if (fill)
				words[i] = base + i;
			wrong |= words[i] ^ (base + i);
		}
		if (wrong && generation)
			errx(1, "seed %" PRIu64 ": sector %zu is wrong", mixer->seed, sector);
	}
}

static void visit_request(const struct mixer *mixer, const struct request *request, bool fill)
{
	size_t sector = request->first;

	for (size_t i = 0; i < request->iocb.aio_nbytes; i++) {
		const struct iovec *piece = &request->pieces[i];

		visit(mixer, piece->iov_base, piece->iov_len, sector, fill);
		sector += piece->iov_len / SECTOR;
	}
}

static int open_direct(const char *path)
{
	int fd = open(path, O_RDWR | O_DIRECT);

	if (fd < 0)
		err(1, "%s", path);
	return fd;
}

void mixer_open(struct mixer *mixer, const char *path)
{
	uint64_t size;
	int block;

	mixer->fd = open_direct(path);
	if (mixer->generations)
		return;
	if (ioctl(mixer->fd, BLKGETSIZE64, &size) || ioctl(mixer->fd, BLKSSZGET, &block) ||
	    syscall(SYS_io_setup, MIXER_MAX_DEPTH, &mixer->context))
		err(1, "%s", path);
	mixer->block = block;
	mixer->sectors = size / SECTOR;
	mixer->generations = calloc(mixer->sectors, sizeof(*mixer->generations));
	mixer->busy = calloc(mixer->sectors, 1);
	if (!mixer->generations || !mixer->busy)
		err(1, "the model");
	/* Page faults are slow under emulation, so keep what has been freed. */
	mallopt(M_MMAP_MAX, 0);
	mallopt(M_TRIM_THRESHOLD, 1 << 30);
}

void mixer_close(struct mixer *mixer)
{
	close(mixer->fd);
}

static void new_generation(struct mixer *mixer, size_t first, size_t count, uint32_t generation)
{
	for (size_t i = 0; i < count; i++)
		mixer->generations[first + i] = generation;
}

static void sweep(struct mixer *mixer, const char *path, bool fill)
{
	static uint8_t buffer[1 << 20] __attribute__((aligned(4096)));
	size_t total = mixer->sectors * SECTOR;
	int fd = open_direct(path);

	for (size_t at = 0; at < total; at += sizeof(buffer)) {
		size_t size = total - at < sizeof(buffer) ? total - at : sizeof(buffer);

		if (!fill && read(fd, buffer, size) != (ssize_t)size)
			err(1, "reading %s", path);
		visit(mixer, buffer, size, at / SECTOR, fill);
		if (fill && write(fd, buffer, size) != (ssize_t)size)
			err(1, "writing %s", path);
	}
	close(fd);
}

void mixer_fill(struct mixer *mixer, const char *path)
{
	new_generation(mixer, 0, mixer->sectors, ++mixer->generation);
	sweep(mixer, path, true);
}

void mixer_verify(struct mixer *mixer, const char *path)
{
	sweep(mixer, path, false);
}

/* Most requests are small, but the first two are as large as allowed. */
static size_t draw_blocks(struct mixer *mixer)
{
	size_t most = mixer->max_size / mixer->block;
	unsigned int orders = 64 - __builtin_clzll(most);
	unsigned int order = mixer_draw(mixer, orders);

	if (mixer->read + mixer->written + mixer->bytes_in_flight / SECTOR <
	    2 * mixer->max_size / SECTOR)
		return most;
	if (order > 8)
		order = mixer_draw(mixer, orders);
	return 1 + mixer_draw(mixer, 1ULL << order);
}

/* Lays the buffer out in pieces, backwards, with gaps that move them off the page boundaries. */
static void scatter(struct mixer *mixer, struct request *request)
{
	size_t pieces = 1 + mixer_draw(mixer, MAX_PIECES), left = request->count * SECTOR;
	size_t room = left + pieces * 4096, n;

	if (posix_memalign((void **)&request->memory, 4096, room))
		errx(1, "out of memory");
	for (n = 0; left; n++) {
		size_t size = (1 + mixer_draw(mixer, left / mixer->block)) * mixer->block;

		if (n + 1 == pieces)
			size = left;
		room -= size + mixer_draw(mixer, 4096 / mixer->block + 1) * mixer->block;
		request->pieces[n] = (struct iovec){ request->memory + room, size };
		left -= size;
	}
	request->iocb.aio_buf = (uintptr_t)request->pieces;
	request->iocb.aio_nbytes = n;
}

bool mixer_submit(struct mixer *mixer)
{
	size_t unit = mixer->block / SECTOR, count, first;
	struct request *request;
	struct iocb *iocb;
	bool write;

	if (mixer->in_flight >= mixer->depth || mixer->bytes_in_flight > MAX_BYTES_IN_FLIGHT)
		return false;
	/* Overlapping requests have no defined result. */
	count = draw_blocks(mixer) * unit;
	for (unsigned int tries = 0;; tries++) {
		first = mixer_draw(mixer, (mixer->sectors - count) / unit + 1) * unit;
		if (!memchr(mixer->busy + first, 1, count))
			break;
		if (tries == 16)
			return false;
	}
	write = !mixer->written ? !mixer->in_flight : mixer->read && mixer_draw(mixer, 2);

	request = calloc(1, sizeof(*request));
	if (!request)
		errx(1, "out of memory");
	request->first = first;
	request->count = count;
	scatter(mixer, request);
	iocb = &request->iocb;
	iocb->aio_fildes = mixer->fd;
	iocb->aio_offset = first * SECTOR;
	iocb->aio_lio_opcode = write ? IOCB_CMD_PWRITEV : IOCB_CMD_PREADV;
	if (write) {
		iocb->aio_rw_flags = mixer_draw(mixer, 16) ? 0 : RWF_DSYNC;
		new_generation(mixer, first, count, ++mixer->generation);
		visit_request(mixer, request, true);
	}
	memset(mixer->busy + first, 1, count);
	if (syscall(SYS_io_submit, mixer->context, 1, &iocb) != 1)
		err(1, "io_submit");
	mixer->in_flight++;
	mixer->bytes_in_flight += count * SECTOR;
	return true;
}

static void finish(struct mixer *mixer, struct request *request, int64_t result)
{
	bool write = request->iocb.aio_lio_opcode == IOCB_CMD_PWRITEV;
	bool failed = result != (int64_t)(request->count * SECTOR);

	if (failed && !mixer->tolerant)
		errx(1, "%s of %zu sectors at %zu gave %" PRId64, write ? "write" : "read",
		     request->count, request->first, result);
	/* For a write, this shows that the target left the caller's pages alone. */
	if (write || !failed)
		visit_request(mixer, request, false);
	if (write && failed)
		new_generation(mixer, request->first, request->count, 0);

	mixer->errors += failed;
	*(write ? &mixer->written : &mixer->read) += request->count;
	memset(mixer->busy + request->first, 0, request->count);
	mixer->in_flight--;
	mixer->bytes_in_flight -= request->count * SECTOR;
	free(request->memory);
	free(request);
}

unsigned int mixer_reap(struct mixer *mixer)
{
	struct timespec timeout = { .tv_nsec = 100 * 1000 * 1000 };
	struct io_event events[MIXER_MAX_DEPTH];
	long count =
		syscall(SYS_io_getevents, mixer->context, 1, MIXER_MAX_DEPTH, events, &timeout);

	if (count < 0 && errno != EINTR)
		err(1, "io_getevents");
	for (long i = 0; i < count; i++)
		finish(mixer, (struct request *)(uintptr_t)events[i].obj, events[i].res);
	return count < 0 ? 0 : count;
}

static volatile sig_atomic_t stopped;

static void stop(int signal)
{
	stopped = signal;
}

/*
 * The oracle fills the device first and checks it last; "-" makes the device do both, and "lossy"
 * leaves both out and counts errors. REQUESTS of 0 runs until SIGTERM, and creates the file
 * "mixing" once it has started. Prints the sectors written and read, and the errors.
 */
int mix_main(char **args)
{
	const char *oracle = strcmp(args[1], "-") != 0 ? args[1] : args[0];
	uint64_t requests = number(args[3]);
	static struct mixer mixer;

	mixer = (struct mixer){
		.tolerant = !strcmp(args[1], "lossy"),
		.seed = number(args[2]),
		.depth = number(args[4]),
		.max_size = number(args[5]),
	};
	signal(SIGTERM, stop);
	mixer_open(&mixer, args[0]);
	if (!mixer.tolerant)
		mixer_fill(&mixer, oracle);
	for (uint64_t started = 0; !stopped && (!requests || started < requests);) {
		if (!mixer_submit(&mixer))
			mixer_reap(&mixer);
		else if (++started == mixer.depth && !requests)
			close(creat("mixing", 0644));
	}
	while (mixer.in_flight)
		mixer_reap(&mixer);
	if (!mixer.tolerant)
		mixer_verify(&mixer, oracle);
	printf("%" PRIu64 " %" PRIu64 " %" PRIu64 "\n", mixer.written, mixer.read, mixer.errors);
	return 0;
}
