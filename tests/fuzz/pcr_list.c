// SPDX-License-Identifier: GPL-2.0-or-later
/* A list of PCRs, as a user types it. What is printed of it reads back the same. */
#include "fuzz.h"
#include "lib/tokens/pcr_list.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = fuzz_text(data, size);
	uint32_t pcrs, again;

	if (!bc_pcr_list_parse(text, "{tpm2_pcrs}", &pcrs)) {
		REQUIRE(!(pcrs >> BC_PCRS));
		/* No word is passed over, which would bind a key to fewer PCRs than were meant. */
		REQUIRE(pcrs || !strpbrk(text, "0123456789abcdefghijklmnopqrstuvwxyz"));
		REQUIRE(!bc_pcr_list_parse(bc_pcr_list_text(pcrs).text, "{tpm2_pcrs}", &again));
		REQUIRE(again == pcrs);
	}
	free(text);
	return 0;
}
