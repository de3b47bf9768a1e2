/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef BC_TESTS_FUZZ_H
#define BC_TESTS_FUZZ_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* assert(), whatever NDEBUG says. */
#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __LINE__))

static inline _Noreturn void fuzz_fail(const char *condition, int line)
{
	fprintf(stderr, "line %d: %s does not hold\n", line, condition);
	abort();
}

/* The input as a string of exactly its size, so that reading past the end is seen. */
static inline char *fuzz_text(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size);

	REQUIRE(text);
	return text;
}

/* Cut or padded with zeros. */
static inline void fuzz_fill(uint8_t *block, size_t block_size, const uint8_t *data, size_t size)
{
	memset(block, 0, block_size);
	memcpy(block, data, MIN(size, block_size));
}

#endif
