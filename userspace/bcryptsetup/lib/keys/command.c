// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/keys/command.h"

#include <fcntl.h>
#include <openssl/crypto.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/process.h"
#include "base/text.h"
#include "lib/keys/key_file.h"
#include "lib/keys/kinds.h"

/* A pipe that holds all of the input already, so the program need not read it. */
static int challenge_pipe(const uint8_t *challenge)
{
	char line[2 * BC_CHALLENGE_SIZE + 1];
	int ends[2], result;

	if (challenge)
		bc_hex(line, challenge, BC_CHALLENGE_SIZE);
	line[sizeof(line) - 1] = '\n';
	if (pipe2(ends, O_CLOEXEC))
		return bc_fail_errno("cannot make a pipe");
	result = ends[0];
	if (challenge && write(ends[1], line, sizeof(line)) != sizeof(line)) {
		result = bc_fail_errno("cannot write to a pipe");
		close(ends[0]);
	}
	close(ends[1]);
	return result;
}

static int collect(const struct bcs_key *key, struct bc_secret *answer, pid_t pid, int output)
{
	const char *program = key->params.key_command;
	char name[BC_MESSAGE_MAX];
	bool abandoned;
	int status, err;

	snprintf(name, sizeof(name), "the answer of %s", program);
	err = bc_key_stream_read(key, answer, output, name);
	abandoned = err && err != -ENODATA;
	if (abandoned)
		kill(pid, SIGKILL);
	if (bc_process_wait(pid, program, &status))
		return -EIO;
	if (abandoned || !status)
		return err;
	if (WIFSIGNALED(status))
		return bc_fail(-EIO, "the key command %s was killed by signal %d", program,
			       WTERMSIG(status));
	return bc_fail(-EIO, "the key command %s failed with status %d", program,
		       WEXITSTATUS(status));
}

int bc_key_command_run(const struct bcs_key *key, struct bc_secret *answer,
		       const uint8_t *challenge)
{
	const char *const argv[] = { key->params.key_command, NULL };
	int output[2], err, input = challenge_pipe(challenge);
	pid_t pid = 0;

	*answer = (struct bc_secret){ 0 };
	if (input < 0)
		return input;
	if (pipe2(output, O_CLOEXEC)) {
		err = bc_fail_errno("cannot make a pipe");
	} else {
		err = bc_process_start(&pid, argv, input, output[1]);
		close(output[1]);
		err = err ? bc_fail(-EINVAL,
				    "cannot run the key command %s: %s; give one program, with no "
				    "arguments",
				    argv[0], strerror(-err)) :
			    collect(key, answer, pid, output[0]);
		close(output[0]);
	}
	close(input);
	if (err)
		bc_secret_clear(answer);
	return err;
}

static bool is_offered(const struct bcs_key_params *params)
{
	return params->key_command;
}

/* An answer to another band's challenge is merely wrong, which must not hide a better reason. */
static int unlock(struct bc_unlocking *unlocking)
{
	const uint8_t *challenges[BC_EXAMINED_MAX];
	unsigned int count = bc_volume_challenges(unlocking->volume, challenges);
	struct bc_failure first = { 0 };
	int err = -EKEYREJECTED;
	bool answered = true;

	bc_key_ignore_reading(unlocking->key, "with {key_command}");
	for (unsigned int i = 0; answered && i < count; i++) {
		struct bc_secret answer;

		err = bc_key_command_run(unlocking->key, &answer, challenges[i]);
		answered = !err;
		if (answered)
			err = bc_keys_try_secret(unlocking, &answer);
		bc_secret_clear(&answer);
		if (!err)
			return 0;
		if (!first.err && !bc_failed_as(BCS_WRONG_SECRET))
			first = bc_failure_save(err);
	}
	return bc_failure_restore(&first) ?: err;
}

static bool is_wanted(const struct bc_enrolment *enrolment)
{
	return is_offered(&enrolment->source->params);
}

/* Twice, since a program that answers differently each time would make a key that nobody has. */
static int read_answer(struct bc_enrolment *enrolment, struct bc_secret *answer)
{
	const struct bcs_key *source = enrolment->source;
	const uint8_t *challenge = enrolment->key.challenge;
	struct bc_secret again = { 0 };
	int err = bc_key_command_run(source, answer, challenge) ?:
			  bc_key_command_run(source, &again, challenge);

	if (!err &&
	    (again.size != answer->size || CRYPTO_memcmp(again.data, answer->data, again.size)))
		err = bc_fail(-EINVAL,
			      "the key command %s gave two different answers to one challenge, so "
			      "it could never unlock the volume",
			      source->params.key_command);
	bc_secret_clear(&again);
	return err;
}

static int make(struct bc_enrolment *enrolment)
{
	enrolment->key.description.kind = BC_KEY_COMMAND;
	return bc_enrolment_take_secret(enrolment, read_answer, BC_SECRET_TEXT);
}

const struct bc_key_methods bc_command_methods = { is_offered, unlock, is_wanted, make };
