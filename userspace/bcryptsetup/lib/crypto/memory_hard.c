// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/crypto/memory_hard.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <argon2.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"

/* cryptsetup's own. Its holder removes the file, so a lock counts only while the file is there. */
#define SYSTEM_FOLDER "/run/cryptsetup"
#define SYSTEM_LOCK SYSTEM_FOLDER "/LN_memory-hard-access"
/* Only root can enter that folder. Other users lock a file that every program can open. */
#define USERS_LOCK "/proc/meminfo"

#define PATIENCE_SECONDS 30
#define POLL_MICROSECONDS 20000

static struct bc_memory_hard_lock open_lock(void)
{
	int fd;

	mkdir(SYSTEM_FOLDER, 0700);
	fd = open(SYSTEM_LOCK, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (fd >= 0)
		return (struct bc_memory_hard_lock){ fd, true };
	return (struct bc_memory_hard_lock){ open(USERS_LOCK, O_RDONLY | O_CLOEXEC), false };
}

static bool is_removed(struct bc_memory_hard_lock lock)
{
	struct stat st;

	return lock.is_system && !fstat(lock.fd, &st) && !st.st_nlink;
}

/* False if one holder has kept it for @patience seconds. */
static bool wait_for_holder(struct bc_memory_hard_lock lock, double patience)
{
	double deadline = bc_clock() + patience;

	while (flock(lock.fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK && !is_removed(lock)) {
		if (bc_clock() >= deadline)
			return false;
		usleep(POLL_MICROSECONDS);
	}
	return true;
}

struct bc_memory_hard_lock bc_memory_hard_lock(void)
{
	/* So that each further key of a volume does not wait for the same holder again. */
	static _Thread_local bool gave_up;

	bc_debug("taking the Argon2 lock");
	for (;;) {
		struct bc_memory_hard_lock lock = open_lock();

		if (lock.fd < 0)
			return lock;
		if (!wait_for_holder(lock, gave_up ? 0 : PATIENCE_SECONDS)) {
			close(lock.fd);
			break;
		}
		gave_up = false;
		if (!is_removed(lock))
			return lock;
		close(lock.fd);
	}
	/* A stopped holder has its memory already, so the check of what is free allows for it. */
	if (!gave_up)
		bc_warn("another process has held the Argon2 lock for %d seconds; going on without it",
			PATIENCE_SECONDS);
	gave_up = true;
	return (struct bc_memory_hard_lock){ .fd = -1 };
}

void bc_memory_hard_unlock(struct bc_memory_hard_lock lock)
{
	if (lock.fd < 0)
		return;
	if (lock.is_system && !is_removed(lock))
		unlink(SYSTEM_LOCK);
	close(lock.fd);
}

/* In KiB. With overcommit, asking for more than this succeeds and then wakes the OOM killer. */
static uint64_t memory_available(void)
{
	FILE *file = fopen("/proc/meminfo", "re");
	uint64_t kib = 0;
	char line[128];

	if (!file)
		return UINT64_MAX;
	while (fgets(line, sizeof(line), file)) {
		const char *value =
			bc_text_after(line, "MemAvailable:") ?: bc_text_after(line, "SwapFree:");

		if (value)
			kib += strtoull(value, NULL, 10);
	}
	fclose(file);
	return kib ?: UINT64_MAX;
}

static int fail_for_memory(uint32_t memory_kib)
{
	return bc_fail(-ENOMEM, "Argon2id needs %s of memory; free some, or use another key",
		       bc_size_text(memory_kib * BC_KIB).text);
}

int bc_memory_hard_check(uint32_t memory_kib)
{
	return memory_kib > memory_available() ? fail_for_memory(memory_kib) : 0;
}

int bc_argon2id(struct bc_secret output, struct bc_secret input, const uint8_t *salt,
		size_t salt_size, struct bc_argon2_cost cost)
{
	struct bc_memory_hard_lock lock = bc_memory_hard_lock();
	int result = ARGON2_OK, err = bc_memory_hard_check(cost.memory_kib);

	if (!err)
		result = argon2id_hash_raw(cost.passes, cost.memory_kib, cost.lanes, input.data,
					   input.size, salt, salt_size, output.data, output.size);
	bc_memory_hard_unlock(lock);
	if (result == ARGON2_MEMORY_ALLOCATION_ERROR)
		return fail_for_memory(cost.memory_kib);
	return result ? bc_fail(-EIO, "Argon2id failed: %s", argon2_error_message(result)) : err;
}
