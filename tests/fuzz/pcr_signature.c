// SPDX-License-Identifier: GPL-2.0-or-later
/* A file of signed PCR values. It gives a signature that fits, or none. */
#include <errno.h>

#include "fuzz.h"
#include "libexec/token/tpm2/signature.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct bc_pcr_signature wanted = { .pcrs = 1 << 11 };
	char *text = fuzz_text(data, size);
	int found = bc_pcr_signature_parse(text, &wanted);

	REQUIRE(found == 1 || found == 0 || found == -EINVAL);
	REQUIRE((found == 1) == (wanted.signature.size > 0));
	REQUIRE(wanted.signature.size <= sizeof(wanted.signature.data));
	free(text);
	return 0;
}
