// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Make a volume of 16 MiB in a new file, and print a recovery key for it.
 *
 *	cc -o format format.c $(pkg-config --cflags --libs libbcryptsetup)
 *	./format vault.img KEY_FILE
 */
#include <bcryptsetup.h>
#include <stdio.h>

/* The key is added only if this succeeds. */
static bool print_key(const char *text, size_t size, int slot, void *stream)
{
	fprintf(stderr, "The recovery key, for slot %d:\n", slot);
	return fwrite(text, 1, size, stream) == size && fflush(stream) == 0;
}

static enum bcs_status format(struct bcs_volume *volume, struct bcs_key *key)
{
	struct bcs_format_params params = { .struct_size = sizeof(params), .size = 16 << 20 };
	struct bcs_enrol_params recovery = {
		.struct_size = sizeof(recovery),
		.key_label = "recovery",
		.generate = BCS_GENERATE_RECOVERY_KEY,
		.deliver = print_key,
		.deliver_user = stdout,
	};
	/* The context has no `confirm` callback, so this refuses a file that holds anything. */
	enum bcs_status status = bcs_format(volume, &params, key, NULL, 0, NULL);

	return status ? status : bcs_add_key(volume, key, NULL, &recovery, 0, NULL);
}

int main(int argc, char **argv)
{
	struct bcs_volume_params where = { .struct_size = sizeof(where) };
	struct bcs_key_params source = { .struct_size = sizeof(source) };
	struct bcs_context *context;
	struct bcs_volume *volume = NULL;
	struct bcs_key *key = NULL;
	bool failed;

	if (argc != 3) {
		fputs("usage: format FILE KEY_FILE\n", stderr);
		return 2;
	}
	where.device = argv[1];
	source.key_file = argv[2];
	if (bcs_context_new(NULL, &context))
		return 1;
	failed = bcs_volume_new(context, &where, &volume) || bcs_key_new(context, &source, &key) ||
		 format(volume, key);
	if (failed)
		fprintf(stderr, "format: %s\n", bcs_message(context));
	bcs_key_free(key);
	bcs_volume_free(volume);
	bcs_context_free(context);
	return failed;
}
