// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/tokens/pcr_list.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/error.h"
#include "base/text.h"

#define SEPARATORS "+, \t"

static const char *const names[BC_PCRS] = {
	[0] = "platform-code",
	[1] = "platform-config",
	[2] = "external-code",
	[3] = "external-config",
	[4] = "boot-loader-code",
	[5] = "boot-loader-config",
	[6] = "host-platform",
	[7] = "secure-boot-policy",
	[9] = "kernel-initrd",
	[10] = "ima",
	[11] = "kernel-boot",
	[12] = "kernel-config",
	[13] = "sysexts",
	[14] = "shim-policy",
	[15] = "system-identity",
	[16] = "debug",
	[23] = "application-support",
};

/* Its number, or BC_PCRS and more. */
static uint64_t parse_one(char *word)
{
	char *bank = strchr(word, ':');
	uint64_t number;

	if (bank && !strcasecmp(bank, ":sha256"))
		*bank = '\0';
	for (number = 0; number < BC_PCRS; number++)
		if (names[number] && !strcasecmp(word, names[number]))
			return number;
	return bc_parse_number(word, &number) ? BC_PCRS : number;
}

int bc_pcr_list_parse(const char *text, const char *setting, uint32_t *pcrs)
{
	*pcrs = 0;
	for (text += strspn(text, SEPARATORS); *text; text += strspn(text, SEPARATORS)) {
		char word[40];
		int length = (int)MIN(strcspn(text, SEPARATORS), sizeof(word));
		uint64_t number = bc_text_format(word, sizeof(word), "%.*s", length, text) ?
					  parse_one(word) :
					  BC_PCRS;

		if (number >= BC_PCRS)
			return bc_fail(
				-EINVAL,
				"%s takes PCRs of the SHA-256 bank, from 0 to %d and with no "
				"value, such as 0+7; not \"%.*s\"",
				bc_words_of(setting), BC_PCRS - 1, length, text);
		*pcrs |= 1U << number;
		text += length;
	}
	return 0;
}

struct bc_pcr_text bc_pcr_list_text(uint32_t pcrs)
{
	struct bc_pcr_text list = { "" };
	size_t used = 0;

	for (int pcr = 0; pcr < BC_PCRS; pcr++)
		if (pcrs >> pcr & 1)
			used += snprintf(list.text + used, sizeof(list.text) - used, "%s%d",
					 used ? "+" : "", pcr);
	return list;
}
