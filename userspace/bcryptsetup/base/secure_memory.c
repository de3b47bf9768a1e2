// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/secure_memory.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <openssl/rand.h>

#include "base/error.h"
#include "base/openssl_errors.h"

/* Each secret has pages of its own, so that unlocking one never unlocks another. */
struct region {
	LIST_ENTRY(region) link;
	void *memory;
	size_t size;
};

static LIST_HEAD(, region) regions = LIST_HEAD_INITIALIZER(regions);
static pthread_mutex_t regions_lock = PTHREAD_MUTEX_INITIALIZER;

static void region_lock(const struct region *region)
{
	static atomic_flag warned = ATOMIC_FLAG_INIT;

	/* The system call itself, because sanitizers replace mlock() with nothing. */
	if (syscall(SYS_mlock, region->memory, region->size) == 0 ||
	    atomic_flag_test_and_set(&warned))
		return;
	bc_warn("cannot lock memory (%s), so secrets may reach swap; raise `ulimit -l`",
		strerror(errno));
}

void *bc_secret_alloc(size_t size)
{
	struct region *region = calloc(1, sizeof(*region));

	if (!region)
		goto fail;
	region->size = MAX(size, 1);
	region->memory = mmap(NULL, region->size, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (region->memory == MAP_FAILED)
		goto fail;
	if (madvise(region->memory, region->size, MADV_DONTDUMP))
		bc_warn("cannot keep secrets out of core dumps: %s", strerror(errno));

	region_lock(region);
	pthread_mutex_lock(&regions_lock);
	LIST_INSERT_HEAD(&regions, region, link);
	pthread_mutex_unlock(&regions_lock);
	return region->memory;
fail:
	free(region);
	bc_error_set("out of memory");
	return NULL;
}

void bc_secret_free(void *memory)
{
	struct region *region;

	if (!memory)
		return;
	pthread_mutex_lock(&regions_lock);
	region = LIST_FIRST(&regions);
	while (region->memory != memory)
		region = LIST_NEXT(region, link);
	LIST_REMOVE(region, link);
	pthread_mutex_unlock(&regions_lock);

	explicit_bzero(memory, region->size);
	munmap(memory, region->size);
	free(region);
}

pid_t bc_secret_fork(void)
{
	pid_t pid;

	pthread_mutex_lock(&regions_lock);
	pid = fork();
	for (struct region *region = LIST_FIRST(&regions); !pid && region;
	     region = LIST_NEXT(region, link))
		munmap(region->memory, region->size);
	if (!pid)
		LIST_INIT(&regions);
	pthread_mutex_unlock(&regions_lock);
	return pid;
}

int bc_secret_init(struct bc_secret *secret, size_t size)
{
	secret->data = bc_secret_alloc(size);
	secret->size = secret->data ? size : 0;
	return secret->data ? 0 : -ENOMEM;
}

int bc_secret_copy(struct bc_secret *secret, const void *data, size_t size)
{
	int err = bc_secret_init(secret, size);

	if (!err && size)
		memcpy(secret->data, data, size);
	return err;
}

int bc_secret_random(struct bc_secret *secret, size_t size)
{
	int err = bc_secret_init(secret, size);

	if (!err)
		err = bc_random(secret->data, size);
	if (err)
		bc_secret_clear(secret);
	return err;
}

void bc_secret_clear(struct bc_secret *secret)
{
	bc_secret_free(secret->data);
	*secret = (struct bc_secret){ 0 };
}

int bc_random(void *buffer, size_t size)
{
	BC_OPENSSL_SCOPE;

	if (RAND_priv_bytes_ex(NULL, buffer, size, 0) != 1)
		return bc_fail(-EIO, "OpenSSL gives no random numbers; check its configuration");
	return 0;
}
