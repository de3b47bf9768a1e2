// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The FUSE server and the timeout watcher, for clients of the library that bring no helper of their
 * own.
 */
#include <bcryptsetup.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

int main(int argc, char **argv)
{
	const struct bcs_context_params params = { .struct_size = sizeof(params) };
	bool serves = argc == 3 && !strcmp(argv[1], "serve");
	bool watches = (argc == 3 || argc == 5) && !strcmp(argv[1], "watch");
	struct bcs_context *context;
	enum bcs_status status;

	if (!serves && !watches) {
		fputs("libbcryptsetup starts this program itself\n", stderr);
		return EXIT_FAILURE;
	}
	/* The server holds a volume key. */
	if (prctl(PR_SET_DUMPABLE, 0) || bcs_context_new(&params, &context))
		return EXIT_FAILURE;
	status = serves ? bcs_serve(context) :
			  bcs_watch(context, argv[2], argc == 5 ? argv[4] : NULL);
	if (status)
		fprintf(stderr, "%s\n", bcs_message(context));
	bcs_context_free(context);
	return status ? EXIT_FAILURE : EXIT_SUCCESS;
}
