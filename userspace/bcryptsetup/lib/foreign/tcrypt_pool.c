// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/foreign/tcrypt_pool.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <unistd.h>

#include "base/error.h"
#include "lib/foreign/tcrypt_header.h"

#define SHORT_POOL_SIZE 64 /* for a passphrase that fits in it */
#define KEY_FILE_LIMIT BC_MIB /* the rest of a key file does not count */
#define PIECE_SIZE 4096

/* Bytes read, or 0 at the end. A FIFO that has had no writer yet is waited for. */
static ssize_t read_piece(int fd, uint8_t *piece, size_t size, const char *path, uint64_t timeout)
{
	struct pollfd ready = { .fd = fd, .events = POLLIN };
	ssize_t got;

	do {
		got = poll(&ready, 1, timeout ? (int)MIN(timeout, INT_MAX / 1000) * 1000 : -1);
		if (!got)
			return bc_fail(-ETIMEDOUT,
				       "%s gave no key in time; start what writes to it", path);
		if (got > 0)
			got = read(fd, piece, size);
	} while (got < 0 && (errno == EINTR || errno == EAGAIN));
	return got < 0 ? bc_fail_errno("%s: cannot read the key file", path) : got;
}

static int stir(struct bc_secret *pool, int fd, const char *path, uint64_t timeout)
{
	uint8_t *piece = bc_secret_alloc(PIECE_SIZE);
	size_t left = KEY_FILE_LIMIT, at = 0;
	uint32_t state = UINT32_MAX;
	ssize_t got = 0;

	if (!piece)
		return -ENOMEM;
	while (left && (got = read_piece(fd, piece, MIN(left, PIECE_SIZE), path, timeout)) > 0) {
		left -= got;
		for (ssize_t i = 0; i < got; i++) {
			state = bc_tcrypt_crc_step(state, piece[i]);
			for (int shift = 24; shift >= 0; shift -= 8)
				pool->data[at++ % BC_TCRYPT_PASSWORD_MAX] += state >> shift;
		}
	}
	bc_secret_free(piece);
	return (int)MIN(got, 0);
}

int bc_tcrypt_pool_add(struct bc_secret *pool, const char *path, uint64_t timeout)
{
	int fd, err = pool->data ? 0 : bc_secret_init(pool, BC_TCRYPT_PASSWORD_MAX);

	if (err)
		return err;
	fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
	if (fd < 0)
		return bc_fail_errno("%s: cannot open the key file", path);
	err = stir(pool, fd, path, timeout);
	close(fd);
	return err;
}

/* The short pool is the long one folded in half, so the files need not be read again for it. */
size_t bc_tcrypt_pool_apply(const struct bc_secret *pool, uint8_t password[BC_TCRYPT_PASSWORD_MAX],
			    size_t size)
{
	if (!pool->size)
		return size;
	size = size > SHORT_POOL_SIZE ? BC_TCRYPT_PASSWORD_MAX : SHORT_POOL_SIZE;
	for (size_t i = 0; i < pool->size; i++)
		password[i % size] += pool->data[i];
	return size;
}
