// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Write a text at the start of a volume's cleartext, or print the text that is there. This needs
 * neither root nor any help from the kernel.
 *
 *	cc -o cleartext cleartext.c $(pkg-config --cflags --libs libbcryptsetup)
 *	./cleartext vault.img KEY_FILE 'some text'
 *	./cleartext vault.img KEY_FILE
 */
#include <bcryptsetup.h>
#include <stdio.h>
#include <string.h>

/* Only bcs_flush() or bcs_lock() can tell that a write has reached the medium. */
static bool store(struct bcs_volume *volume, struct bcs_key *key, const char *text)
{
	return !bcs_unlock(volume, key, 0) && !bcs_write(volume, text, strlen(text) + 1, 0) &&
	       !bcs_lock(volume);
}

static bool show(struct bcs_volume *volume, struct bcs_key *key)
{
	char text[512];

	if (bcs_unlock(volume, key, BCS_READ_ONLY) || bcs_read(volume, text, sizeof(text), 0))
		return false;
	printf("%.*s\n", (int)sizeof(text), text);
	return true;
}

int main(int argc, char **argv)
{
	struct bcs_volume_params where = { .struct_size = sizeof(where) };
	struct bcs_key_params source = { .struct_size = sizeof(source) };
	struct bcs_context *context;
	struct bcs_volume *volume = NULL;
	struct bcs_key *key = NULL;
	bool done;

	if (argc != 3 && argc != 4) {
		fputs("usage: cleartext DEVICE KEY_FILE [TEXT]\n", stderr);
		return 2;
	}
	where.device = argv[1];
	source.key_file = argv[2];
	if (bcs_context_new(NULL, &context))
		return 1;
	done = !bcs_volume_new(context, &where, &volume) && !bcs_key_new(context, &source, &key) &&
	       (argc == 4 ? store(volume, key, argv[3]) : show(volume, key));
	if (!done)
		fprintf(stderr, "cleartext: %s\n", bcs_message(context));
	bcs_key_free(key);
	bcs_volume_free(volume);
	bcs_context_free(context);
	return !done;
}
