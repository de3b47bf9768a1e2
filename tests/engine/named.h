/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef TESTS_ENGINE_NAMED_H
#define TESTS_ENGINE_NAMED_H

#include <err.h>
#include <string.h>

#include "engine/engine.h"

static inline const struct bcrypt_engine *engine_named(const char *name)
{
	const struct bcrypt_engine *engine;

	/* The form that CPUs other than Zen 4 get. */
	if (!strcmp(name, "vaes-avx512-wide") && bcrypt_cpu_level() >= BCRYPT_CPU_VAES_AVX512)
		return bcrypt_engine_at(BCRYPT_CPU_VAES_AVX512, 0);
	for (unsigned int i = 0; (engine = bcrypt_engine_at(bcrypt_cpu_level(), i)); i++)
		if (!strcmp(engine->name, name))
			return engine;
	errx(1, "this CPU has no engine %s", name);
}

#endif
