// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/terms.h"

#include <string.h>

#include "base/util.h"

static const char *const terms[][2] = {
	{ "BCS_FORCE", "--force" },
};

const char *cli_term(const char *name, void *unused)
{
	(void)unused;
	for (size_t i = 0; i < ARRAY_SIZE(terms); i++)
		if (!strcmp(name, terms[i][0]))
			return terms[i][1];
	return NULL;
}
