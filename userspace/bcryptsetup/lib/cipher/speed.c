// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/cipher/speed.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"

#define BUFFER_SIZE (128 * BC_KIB)
#define SECONDS 0.1

static int time_cipher(const struct bc_cipher *cipher, struct bc_speed *speed)
{
	uint8_t *buffer = aligned_alloc(4096, BUFFER_SIZE);
	int err = buffer ? bc_random(buffer, BUFFER_SIZE) : bc_fail_memory();

	speed->engine = bc_cipher_engine(cipher);
	for (int direction = BCRYPT_DECRYPT; !err && direction <= BCRYPT_ENCRYPT; direction++) {
		double start = bc_clock(), elapsed;
		uint64_t done = 0;

		do {
			err = bc_cipher_crypt(cipher, direction, buffer, buffer, BUFFER_SIZE, done);
			done += BUFFER_SIZE;
			elapsed = bc_clock() - start;
		} while (!err && elapsed < SECONDS);
		speed->bytes_per_second[direction] = (uint64_t)((double)done / elapsed);
	}
	free(buffer);
	return err;
}

static bool passes(const struct bcrypt_engine *engine)
{
	struct bcrypt_selftest *scratch =
		aligned_alloc(_Alignof(struct bcrypt_selftest), sizeof(*scratch));
	bool passed = scratch && bcrypt_engine_passes(engine, scratch);

	free(scratch);
	return passed;
}

/* 1 if it was measured, 0 if @engine does not take the cipher. */
static int measure_on(const struct bcrypt_engine *engine, const struct bc_layout *layout,
		      struct bc_speed *speed)
{
	struct bc_cipher *cipher;
	int result;

	if (engine && !passes(engine))
		return 0;
	result = bc_cipher_new_on(&cipher, layout, engine);
	if (!result && (!engine || !strcmp(bc_cipher_engine(cipher), engine->name)))
		result = time_cipher(cipher, speed) ?: 1;
	bc_cipher_free(cipher);
	return result;
}

int bc_speed_measure(const char *cipher, size_t key_size, uint32_t sector_size,
		     struct bc_speed *speeds, int count)
{
	struct bc_layout layout = { .sector_size = sector_size };
	int filled = 0, result = bc_secret_random(&layout.key, key_size);

	bc_text_copy(layout.cipher, sizeof(layout.cipher), cipher);
	for (unsigned int i = 0; result >= 0 && filled < count; i++) {
		const struct bcrypt_engine *engine = bcrypt_engine_at(bcrypt_cpu_features(), i);

		result = measure_on(engine, &layout, &speeds[filled]);
		filled += result > 0;
		if (!engine)
			break;
	}
	bc_layout_clear(&layout);
	return filled ? filled : result;
}
