// SPDX-License-Identifier: GPL-2.0-or-later
/* A share file. However its lines end, it must give the same shares. */
#include "fuzz.h"
#include "lib/keys/shares.h"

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

static int read_file(struct bc_shares *shares, struct bc_secret file)
{
	static const uint8_t volume_id[BC_ID_SIZE];

	shares->count = 0;
	return bc_shares_add_file(shares, file, volume_id, "fuzzed");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct bc_shares shares, again;
	uint8_t secret[BC_GENERATED_SIZE];
	struct bc_secret file;
	int err;

	if (!size)
		return 0;
	file = expand(data, size);
	err = read_file(&shares, file);
	REQUIRE(!bc_shares_combine(&shares, secret) == bc_shares_suffice(&shares));

	for (size_t i = 0; i < file.size; i++)
		if (file.data[i] == '\n' && (!i || file.data[i - 1] != '\r'))
			file.data[i] = '\r';
	/* Two line ends may have become one CRLF, which counts towards a line's limit. */
	if (file.size <= BC_PASSPHRASE_MAX) {
		REQUIRE(read_file(&again, file) == err && again.count == shares.count);
		REQUIRE(!memcmp(again.list, shares.list, shares.count * sizeof(*shares.list)));
	}
	free(file.data);
	return 0;
}
