// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/agent.h"

#include <fcntl.h>
#include <inttypes.h>
#include <keyutils.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/process.h"
#include "base/secure_memory.h"
#include "base/text.h"
#include "cli/library.h"

/* systemd-cryptsetup's own, so that one passphrase serves its volumes and ours. */
#define CACHE_NAME "cryptsetup"
#define ANSWERS_MAX (16 * (size_t)BCS_PASSPHRASE_MAX)

struct cli_option opt_ask = {
	.name = "ask",
	.kind = CLI_TEXT,
	.value_name = "AGENT",
	.choices = "systemd|plymouth",
	.help = "ask for the passphrase through this, not at the terminal",
};

static struct bc_secret answers; /* one a line */
static size_t answers_taken;

static bool is_pin(const struct bcs_question *question)
{
	return question->kind == BCS_ASK_PIN || question->kind == BCS_ASK_NEW_PIN ||
	       question->kind == BCS_ASK_NEW_PIN_AGAIN;
}

static int read_answers(int fd)
{
	ssize_t got;

	answers.size = 0;
	do {
		got = TEMP_FAILURE_RETRY(
			read(fd, answers.data + answers.size, ANSWERS_MAX - answers.size));
		answers.size += MAX(got, 0);
	} while (got > 0 && answers.size < ANSWERS_MAX);
	return got < 0 ? bc_fail_errno("cannot read the passphrase") : 0;
}

static int collect_answers(const char *const argv[], const char *name)
{
	int ends[2], status = 0, err;
	pid_t pid = 0;

	cli_agent_end();
	err = bc_secret_init(&answers, ANSWERS_MAX);
	if (err)
		return err;
	if (pipe2(ends, O_CLOEXEC))
		return bc_fail_errno("cannot run %s", argv[0]);
	err = bc_process_start(&pid, argv, -1, ends[1]);
	close(ends[1]);
	if (!err)
		err = read_answers(ends[0]);
	close(ends[0]);
	if (pid && (bc_process_wait(pid, argv[0], &status) || status) && !err)
		err = bc_fail(
			-ENODATA,
			"no passphrase came for %s; run `bcryptsetup attach %s`, or `resume` if it is locked",
			name, name);
	if (err)
		cli_agent_end();
	return err;
}

static void take_answer(struct bcs_question *question)
{
	const uint8_t *start = answers.data + answers_taken;
	size_t left = answers.size - answers_taken;
	const uint8_t *end = memchr(start, '\n', left);

	question->answer_size = end ? (size_t)(end - start) : left;
	answers_taken += question->answer_size + !!end;
	/* The library refuses one that is longer. */
	memcpy(question->answer, start, MIN(question->answer_size, BCS_PASSPHRASE_MAX));
}

/*
 * The passphrases just typed for other volumes are offered once. A PIN is neither taken nor put
 * there.
 */
static int ask_systemd(struct bcs_question *question, const char *text, const char *name)
{
	static bool cache_offered;
	bool pin = is_pin(question), offer = !pin && question->may_guess && !cache_offered;
	char timeout_option[40], id_option[256];
	const char *const argv[] = {
		"systemd-ask-password",
		"--multiple",
		"--icon=drive-harddisk",
		"--no-tty",
		pin ? "--echo=masked" : "--keyname=" CACHE_NAME, /* the former is its default */
		timeout_option,
		id_option,
		offer ? "--accept-cached" : "--",
		text,
		NULL,
	};

	bc_text_format(timeout_option, sizeof(timeout_option), "--timeout=%" PRIu64,
		       question->timeout);
	bc_text_format(id_option, sizeof(id_option), "--id=bcryptsetup:%s", name);
	question->guessed =
		offer && keyctl_search(KEY_SPEC_USER_KEYRING, "user", CACHE_NAME, 0) >= 0;
	cache_offered |= offer;
	return collect_answers(argv, name);
}

static int ask_plymouth(const struct bcs_question *question, const char *text, const char *name)
{
	/* Its question cannot be withdrawn. */
	if (question->timeout)
		bc_warn("timeout= has no effect under plymouth");
	return collect_answers(
		(const char *const[]){ "plymouth", "ask-for-password", "--prompt", text, NULL },
		name);
}

static int ask(struct bcs_question *question, const char *name)
{
	char text[BC_MESSAGE_MAX], *prompt = bc_escape(question->prompt, BC_ESCAPE_TERMINAL);

	if (!prompt)
		return bc_fail_memory();
	/* An agent shows nothing but the question, and adds the space after the colon itself. */
	snprintf(text, sizeof(text), "%s%.*s",
		 question->last_was_wrong ? "That was not right. " : "", (int)strlen(prompt) - 1,
		 prompt);
	free(prompt);
	return !strcmp(opt_ask.text, "systemd") ? ask_systemd(question, text, name) :
						  ask_plymouth(question, text, name);
}

bool cli_agent_ask(struct bcs_question *question, void *name)
{
	int err = 0;

	question->guessed = !is_pin(question) && answers_taken < answers.size;
	if (!question->guessed)
		err = ask(question, name);
	if (!err)
		take_answer(question);
	if (is_pin(question))
		cli_agent_end();
	return cli_answer(err);
}

void cli_agent_end(void)
{
	bc_secret_clear(&answers);
	answers_taken = 0;
}
