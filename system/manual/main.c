// SPDX-License-Identifier: GPL-2.0-or-later
/* make-manual man|bash|zsh TEMPLATE: print the template, with the tables for its line @TABLES@. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "manual.h"

static const struct {
	const char *name;
	void (*print)(void);
} kinds[] = { { "man", manual_print_man },
	      { "bash", manual_print_bash },
	      { "zsh", manual_print_zsh } };

static int fill(const char *path, void (*print)(void))
{
	FILE *template = fopen(path, "re");
	char *line = NULL;
	size_t room = 0;

	if (!template) {
		perror(path);
		return EXIT_FAILURE;
	}
	while (getline(&line, &room, template) > 0) {
		if (strstr(line, "@TABLES@"))
			print();
		else
			fputs(line, stdout);
	}
	free(line);
	return (ferror(template) | fclose(template)) || fflush(stdout) ? EXIT_FAILURE :
									 EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	for (size_t i = 0; argc == 3 && i < ARRAY_SIZE(kinds); i++)
		if (!strcmp(argv[1], kinds[i].name))
			return fill(argv[2], kinds[i].print);
	fputs("usage: make-manual man|bash|zsh TEMPLATE\n", stderr);
	return EXIT_FAILURE;
}
