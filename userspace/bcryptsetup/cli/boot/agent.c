// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/boot/agent.h"

#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <keyutils.h>

#include "cli/prompt.h"
#include "base/error.h"
#include "base/text.h"

/* systemd-cryptsetup's own, so that one passphrase serves its volumes and ours. */
#define CACHE_NAME "cryptsetup"
#define ANSWERS_MAX (16 * CLI_LINE_MAX)

static const char *volume_name;
static bool may_share, rejected, keep_private;
static struct bc_secret answers; /* one a line */
static size_t answers_taken;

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

static int collect_answers(const char *const argv[])
{
	posix_spawn_file_actions_t files;
	int ends[2], status = 0, err;
	pid_t pid = 0;

	cli_agent_end();
	err = bc_secret_init(&answers, ANSWERS_MAX);
	if (err)
		return err;
	if (pipe2(ends, O_CLOEXEC))
		return bc_fail_errno("cannot run %s", argv[0]);
	posix_spawn_file_actions_init(&files);
	errno = posix_spawn_file_actions_adddup2(&files, ends[1], STDOUT_FILENO) ?:
			posix_spawnp(&pid, argv[0], &files, NULL, (char *const *)argv, environ);
	err = errno ? bc_fail_errno("cannot run %s", argv[0]) : 0;
	posix_spawn_file_actions_destroy(&files);
	close(ends[1]);
	if (!err)
		err = read_answers(ends[0]);
	close(ends[0]);
	if (pid && (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0 || status) && !err)
		err = bc_fail(-ENODATA, "no passphrase came for %s; run `bcryptsetup attach %s`",
			      volume_name, volume_name);
	if (err)
		cli_agent_end();
	return err;
}

static int take_answer(struct bc_secret *line)
{
	const uint8_t *start = answers.data + answers_taken;
	size_t left = answers.size - answers_taken;
	const uint8_t *end = memchr(start, '\n', left);
	size_t length = end ? (size_t)(end - start) : left;

	answers_taken += length + !!end;
	return bc_secret_copy(line, start, length);
}

/* An agent shows nothing but the question, so that must tell of the last answer too. */
static void word_question(char question[BC_MESSAGE_MAX], const char *prompt)
{
	snprintf(question, BC_MESSAGE_MAX, "%s%s", rejected ? "That was not right. " : "", prompt);
	rejected = false;
}

static int ask_systemd(const char *prompt, uint64_t timeout, struct bc_secret *line)
{
	char timeout_option[40], id_option[256], question[BC_MESSAGE_MAX];
	const char *const argv[] = {
		"systemd-ask-password",
		"--multiple",
		"--icon=drive-harddisk",
		"--no-tty",
		keep_private ? "--echo=masked" :
			       "--keyname=" CACHE_NAME, /* the former is its default */
		timeout_option,
		id_option,
		may_share && !keep_private ? "--accept-cached" : "--",
		question,
		NULL,
	};

	if (answers_taken < answers.size)
		return take_answer(line);
	word_question(question, prompt);
	bc_text_format(timeout_option, sizeof(timeout_option), "--timeout=%" PRIu64, timeout);
	bc_text_format(id_option, sizeof(id_option), "--id=bcryptsetup:%s", volume_name);
	may_share &= keep_private;
	return collect_answers(argv) ?: take_answer(line);
}

static int ask_plymouth(const char *prompt, uint64_t timeout, struct bc_secret *line)
{
	char question[BC_MESSAGE_MAX];
	const char *const argv[] = { "plymouth", "ask-for-password", "--prompt", question, NULL };

	word_question(question, prompt);
	/* Its question cannot be withdrawn. */
	if (timeout)
		bc_warn("timeout= has no effect under plymouth");
	return collect_answers(argv) ?: take_answer(line);
}

void cli_agent_use(const char *agent, const char *name, bool share)
{
	bool systemd = !strcmp(agent, "systemd");

	volume_name = name;
	may_share = share && systemd;
	cli_prompt_redirect(systemd ? ask_systemd : ask_plymouth);
}

void cli_agent_set_private(bool is_private)
{
	keep_private = is_private;
	cli_agent_end();
}

bool cli_agent_has_answer(void)
{
	return answers_taken < answers.size ||
	       (may_share && keyctl_search(KEY_SPEC_USER_KEYRING, "user", CACHE_NAME, 0) >= 0);
}

void cli_agent_reject(void)
{
	rejected = true;
}

void cli_agent_end(void)
{
	bc_secret_clear(&answers);
	answers_taken = 0;
}
