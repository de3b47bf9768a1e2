// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/keys/memory_hard.h"

#include <stdio.h>
#include <stdlib.h>

#include <argon2.h>

#include "lib/base/error.h"
#include "lib/base/text.h"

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

int bc_argon2id(struct bc_secret output, struct bc_secret input, const uint8_t *salt,
		size_t salt_size, struct bc_argon2_cost cost)
{
	int result = ARGON2_MEMORY_ALLOCATION_ERROR;

	if (cost.memory_kib <= memory_available())
		result = argon2id_hash_raw(cost.passes, cost.memory_kib, cost.lanes, input.data,
					   input.size, salt, salt_size, output.data, output.size);
	if (result == ARGON2_MEMORY_ALLOCATION_ERROR)
		return bc_fail(-ENOMEM,
			       "Argon2id needs %s of memory; free some, or use another key",
			       bc_size_text(cost.memory_kib * BC_KIB).text);
	return result ? bc_fail(-EIO, "Argon2id failed: %s", argon2_error_message(result)) : 0;
}
