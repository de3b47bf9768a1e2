// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/tokens/describe.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "lib/tokens/pcr_list.h"

BC_PRINTF(2, 3) static void append(struct bc_token_words *words, const char *format, ...)
{
	size_t used = strlen(words->text);
	va_list args;

	va_start(args, format);
	vsnprintf(words->text + used, sizeof(words->text) - used, format, args);
	va_end(args);
}

static void describe_tpm2(struct bc_token_words *words, const struct bc_tpm2_part *part)
{
	if (part->pcrs)
		append(words, " (PCRs %s", bc_pcr_list_text(part->pcrs).text);
	if (part->signed_pcrs)
		append(words, "%ssigned PCRs %s", part->pcrs ? ", " : " (",
		       bc_pcr_list_text(part->signed_pcrs).text);
	append(words, "%s%s)", part->pcrs || part->signed_pcrs ? "" : " (no PCRs",
	       part->with_pin ? ", PIN" : "");
}

struct bc_token_words bc_token_describe(const struct bc_token_record *record)
{
	const struct bc_fido2_part *fido2 = &record->fido2;
	struct bc_token_words words = { "" };

	for (enum bc_factor factor = BC_FACTOR_TPM2; factor < BC_FACTORS; factor++) {
		if (!bc_token_needs(record, factor))
			continue;
		append(&words, "%s%s", words.text[0] ? " + " : "", bc_factor_name(factor));
		if (factor == BC_FACTOR_TPM2)
			describe_tpm2(&words, &record->tpm2);
		else if (factor == BC_FACTOR_FIDO2)
			append(&words, " (%s%s%s)", fido2->with_pin ? "PIN, " : "",
			       fido2->with_verification ? "verification, " : "",
			       fido2->with_touch ? "touch" : "no touch");
		else if (factor == BC_FACTOR_TANG)
			append(&words, " (%s, %s)", record->tang.url, record->tang.thumbprint);
	}
	return words;
}
