// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Ask for a passphrase, open a volume, and print the path of its cleartext. The volume stays open
 * until `bcryptsetup close NAME`.
 *
 *	cc -o open open.c $(pkg-config --cflags --libs libbcryptsetup)
 *	./open vault.img NAME
 */
#include <bcryptsetup.h>
#include <stdio.h>
#include <termios.h>
#include <unistd.h>

/* Read a line straight into the library's buffer, so that stdio keeps no copy of it. */
static bool ask(struct bcs_question *question, void *user)
{
	struct termios usual, quiet;
	bool is_terminal = tcgetattr(STDIN_FILENO, &usual) == 0;
	char *next = question->answer, *end = next + BCS_PASSPHRASE_MAX;

	(void)user;
	if (is_terminal) {
		quiet = usual;
		quiet.c_lflag &= ~ECHO;
		tcsetattr(STDIN_FILENO, TCSAFLUSH, &quiet);
	}
	fputs(question->prompt, stderr);
	while (next < end && read(STDIN_FILENO, next, 1) == 1 && *next != '\n')
		next++;
	fputc('\n', stderr);
	if (is_terminal)
		tcsetattr(STDIN_FILENO, TCSAFLUSH, &usual);
	question->answer_size = next - question->answer;
	return question->answer_size > 0;
}

static void tell(enum bcs_log_level level, const char *message, void *user)
{
	(void)user;
	if (level != BCS_LOG_DEBUG)
		fprintf(stderr, "open: %s\n", message);
}

int main(int argc, char **argv)
{
	struct bcs_context_params hooks = { .struct_size = sizeof(hooks), .ask = ask, .log = tell };
	struct bcs_volume_params where = { .struct_size = sizeof(where) };
	struct bcs_open_params how = { .struct_size = sizeof(how) };
	struct bcs_context *context;
	struct bcs_volume *volume = NULL;
	struct bcs_mapping *mapping = NULL;
	bool failed;

	if (argc != 3) {
		fputs("usage: open DEVICE NAME\n", stderr);
		return 2;
	}
	where.device = argv[1];
	how.name = argv[2];
	if (bcs_context_new(&hooks, &context))
		return 1;
	/* With NULL for the key, the library calls ask(), up to three times. */
	failed = bcs_volume_new(context, &where, &volume) ||
		 bcs_open(volume, NULL, &how, 0, &mapping);
	if (failed)
		fprintf(stderr, "open: %s\n", bcs_message(context));
	else
		puts(bcs_mapping_path(mapping));
	bcs_mapping_free(mapping);
	bcs_volume_free(volume);
	bcs_context_free(context);
	return failed;
}
