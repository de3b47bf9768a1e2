// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/prompt.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/secure_memory.h"
#include "base/text.h"
#include "cli/library.h"

/* Room for the longest line, its CR, and the byte being read. */
#define LINE_BUFFER (BCS_PASSPHRASE_MAX + 2)

static const int prompt_signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP };
static volatile sig_atomic_t caught_signal;
static int input = STDIN_FILENO;

struct reader {
	double deadline; /* by bc_clock(); 0 for none */
	const struct termios *keys; /* where the line editing is ours to do */
	const sigset_t *signals; /* the mask to wait under */
};

bool cli_terminal_open(void)
{
	if (!isatty(input))
		input = open("/dev/tty", O_RDWR | O_CLOEXEC);
	return input >= 0;
}

/* 1 for a byte, 0 at the end of input. */
static int read_byte(const struct reader *reader, uint8_t *byte)
{
	for (;;) {
		struct timespec left = { .tv_sec = (time_t)MAX(reader->deadline - bc_clock() + 0.99,
							       0) };
		struct pollfd ready = { .fd = input, .events = POLLIN };
		ssize_t result = ppoll(&ready, 1, reader->deadline ? &left : NULL, reader->signals);

		if (caught_signal)
			return bc_fail(-EINTR, "interrupted");
		if (result == 0)
			return bc_fail(-ETIMEDOUT, "no passphrase came in time; raise the timeout");
		if (result > 0)
			result = read(input, byte, 1);
		if (result >= 0)
			return (int)result;
		if (errno != EINTR && errno != EAGAIN)
			return bc_fail_errno("cannot read the answer");
	}
}

/* Act on an editing key; false for any other. */
static bool edit_line(const struct termios *keys, uint8_t byte, struct bc_secret *line)
{
	if (!keys || byte == _POSIX_VDISABLE)
		return false;
	if (byte == keys->c_cc[VKILL]) {
		line->size = 0;
	} else if (byte == keys->c_cc[VWERASE]) {
		while (line->size && line->data[line->size - 1] == ' ')
			line->size--;
		while (line->size && line->data[line->size - 1] != ' ')
			line->size--;
	} else if (byte == keys->c_cc[VERASE] || byte == '\b') {
		/* A whole UTF-8 character: its continuation bytes, then its first. */
		while (line->size && (line->data[--line->size] & 0xc0) == 0x80)
			;
	} else {
		return false;
	}
	return true;
}

static int read_line(const struct reader *reader, struct bc_secret *line)
{
	bool too_long = false;

	for (line->size = 0;;) {
		uint8_t *byte = line->data + line->size;
		int got = read_byte(reader, byte);

		if (got < 0)
			return got;
		if (!got || (reader->keys && *byte == reader->keys->c_cc[VEOF])) {
			if (!line->size)
				return bc_fail(-ENODATA,
					       "no passphrase was given; type or pipe one");
			break;
		}
		if (*byte == '\n') {
			line->size -= line->size && byte[-1] == '\r';
			break;
		}
		if (edit_line(reader->keys, *byte, line))
			continue;
		if (line->size < LINE_BUFFER - 1) {
			line->size++;
			continue;
		}
		too_long = true;
		/* At a terminal, take the rest too, or it would be echoed and reach the shell. */
		if (!reader->keys)
			break;
	}
	if (too_long || line->size > BCS_PASSPHRASE_MAX)
		return bc_fail(-EMSGSIZE, "the passphrase is longer than %d bytes; shorten it",
			       BCS_PASSPHRASE_MAX);
	return 0;
}

/* On the terminal that is being read, even if standard error goes to a log. */
static void show(const char *text, const char *ending)
{
	char *escaped = bc_escape(text, BC_ESCAPE_TERMINAL);

	if (escaped && dprintf(input, "%s%s", escaped, ending) < 0)
		fprintf(stderr, "%s%s", escaped, ending);
	free(escaped);
}

static void note_signal(int number)
{
	caught_signal = number;
}

/* A signal that comes meanwhile is held back, and takes effect once the terminal is restored. */
static int read_hidden_line(const char *prompt, double deadline, struct bc_secret *line)
{
	struct sigaction noting = { .sa_handler = note_signal },
			 actions[ARRAY_SIZE(prompt_signals)];
	struct termios normal, hidden;
	sigset_t blocked, mask;
	int err;

	if (tcgetattr(input, &normal))
		return bc_fail_errno("cannot use the terminal");
	sigemptyset(&blocked);
	for (size_t i = 0; i < ARRAY_SIZE(prompt_signals); i++)
		sigaddset(&blocked, prompt_signals[i]);
	sigprocmask(SIG_BLOCK, &blocked, &mask);
	for (size_t i = 0; i < ARRAY_SIZE(prompt_signals); i++)
		sigaction(prompt_signals[i], &noting, &actions[i]);

	/* The terminal's own line editing silently drops what passes 4095 bytes. */
	hidden = normal;
	hidden.c_lflag &= ~(ECHO | ECHONL | ICANON);
	hidden.c_iflag |= ICRNL;
	hidden.c_cc[VMIN] = 1;
	hidden.c_cc[VTIME] = 0;
	if (tcsetattr(input, TCSAFLUSH, &hidden)) {
		err = bc_fail_errno("cannot turn the terminal's echo off");
	} else {
		show(prompt, "");
		err = read_line(&(struct reader){ deadline, &normal, &mask }, line);
		tcsetattr(input, TCSAFLUSH, &normal);
		show("", "\n");
	}

	for (size_t i = 0; i < ARRAY_SIZE(prompt_signals); i++)
		sigaction(prompt_signals[i], &actions[i], NULL);
	if (caught_signal) {
		explicit_bzero(line->data, LINE_BUFFER);
		raise(caught_signal);
		caught_signal = 0;
	}
	sigprocmask(SIG_SETMASK, &mask, NULL);
	return err;
}

bool cli_terminal_ask(struct bcs_question *question, void *unused)
{
	double deadline =
		question->timeout ? bc_clock() + (double)MIN(question->timeout, INT32_MAX / 2) : 0;
	struct bc_secret line;
	int err = bc_secret_init(&line, LINE_BUFFER);

	(void)unused;
	if (err)
		return cli_answer(err);
	/* If the signal let us live (Ctrl-Z, then fg), ask afresh. */
	do
		err = read_hidden_line(question->prompt, deadline, &line);
	while (err == -EINTR);
	if (!err) {
		memcpy(question->answer, line.data, line.size);
		question->answer_size = line.size;
	}
	bc_secret_clear(&line);
	return cli_answer(err);
}

static int confirm(const struct bcs_hazard *hazard)
{
	uint8_t typed[LINE_BUFFER];
	struct bc_secret answer = { .data = typed };

	if (opt_batch.given || !bcs_is_interactive(cli_context)) {
		if (hazard->kind == BCS_HAZARD_TRUST_SERVER)
			return bc_fail(-ECANCELED, "%s; if it is, give it with --tang-thumbprint",
				       hazard->text);
		if (hazard->certain && !opt_force.given)
			return bc_fail(-EEXIST, "%s; to go on without being asked, give -q --force",
				       hazard->text);
		if (!opt_batch.given)
			return bc_fail(-ECANCELED, "%s; to go on without being asked, give -q",
				       hazard->text);
		return 0;
	}
	show(hazard->text, ".\nType YES, in capitals, to go on: ");
	if (read_line(&(struct reader){ 0 }, &answer) || answer.size != 3 ||
	    memcmp(typed, "YES", 3) != 0)
		return bc_fail(-ECANCELED, "not confirmed; nothing was changed");
	return 0;
}

bool cli_terminal_confirm(const struct bcs_hazard *hazard, void *unused)
{
	(void)unused;
	return cli_answer(confirm(hazard));
}
