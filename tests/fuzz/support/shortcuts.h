/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef BC_TESTS_FUZZ_SHORTCUTS_H
#define BC_TESTS_FUZZ_SHORTCUTS_H

#include <stdint.h>

/* What bc_random() gives follows from @seed, which is not 0, so that any finding can be repeated. */
void fuzz_start_run(uint64_t seed);

#endif
