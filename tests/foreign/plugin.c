// SPDX-License-Identifier: GPL-2.0-or-later
/* A token's plugin that gives $ANSWER as the passphrase, and tells each time that it is asked. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int cryptsetup_token_open(void *context, int token, char **passphrase, size_t *size, void *user);
const char *cryptsetup_token_version(void);

int cryptsetup_token_open(void *context, int token, char **passphrase, size_t *size, void *user)
{
	(void)context, (void)token, (void)user;
	fputs("asked\n", stderr);
	*passphrase = strdup(getenv("ANSWER") ?: "");
	if (!*passphrase)
		return -ENOMEM;
	*size = strlen(*passphrase);
	return 0;
}

const char *cryptsetup_token_version(void)
{
	return "1";
}
