// SPDX-License-Identifier: GPL-2.0-or-later
/* A share file. However its lines end, it must give the same shares. */
#include "fuzz.h"
#include "lib/crypto/share_pool.h"

#define PAYLOAD_MARK 0xff

/* The mark and a payload become a share's text, or no check sum would ever hold. */
static struct bc_secret expand(const uint8_t *data, size_t size)
{
	const uint8_t *end = data + size;
	char *file, text[BC_KEYTEXT_SIZE];
	FILE *stream = open_memstream(&file, &size);
	uint8_t *exact;

	REQUIRE(stream);
	for (; data < end; data++) {
		if (*data == PAYLOAD_MARK && (size_t)(end - data) > sizeof(struct bc_share)) {
			bc_keytext_write(&bc_share_form, text, data + 1);
			fputs(text, stream);
			data += sizeof(struct bc_share);
		} else {
			fputc(*data, stream);
		}
	}
	fclose(stream);
	/* With no NUL after it, so that reading past the end is seen. */
	exact = realloc(file, size);
	REQUIRE(exact);
	return (struct bc_secret){ exact, size };
}

struct outcome {
	int err;
	struct bc_pool_count count;
	uint8_t secret[BC_GENERATED_SIZE];
};

static struct outcome read_file(struct bc_secret file)
{
	static const uint8_t volume_id[BC_ID_SIZE];
	struct bc_pool *pool = bc_pool_new(volume_id);
	struct outcome outcome = { 0 };
	const uint8_t *secret;

	REQUIRE(pool);
	outcome.err = bc_pool_add(pool, file, "fuzzed");
	outcome.count = bc_pool_count(pool);
	secret = bc_pool_next_secret(pool);
	if (secret) {
		REQUIRE(outcome.count.needed && outcome.count.given >= outcome.count.needed);
		memcpy(outcome.secret, secret, sizeof(outcome.secret));
		bc_pool_warn_of_bad_shares(pool);
	} else {
		REQUIRE(bc_pool_fail_short(pool));
	}
	bc_pool_free(pool);
	return outcome;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct outcome first, again;
	struct bc_secret file;

	if (!size)
		return 0;
	file = expand(data, size);
	first = read_file(file);
	for (size_t i = 0; i < file.size; i++)
		if (file.data[i] == '\n' && (!i || file.data[i - 1] != '\r'))
			file.data[i] = '\r';
	again = read_file(file);
	REQUIRE(!memcmp(&first, &again, sizeof(first)));
	free(file.data);
	return 0;
}
