// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/keys/ask.h"

#include <openssl/crypto.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/host.h"
#include "lib/keys/key_file.h"

#define DEFAULT_TRIES 3
#define GUESSES_MAX 64
#define SILENCE_MS 3000
#define FOR_TOKEN "to use the volume's token, end the input, as with </dev/null"

bool bc_ask_is_piped(void)
{
	return bc_host()->params.use_stdin && !bc_host()->stdin_is_taken && !isatty(STDIN_FILENO);
}

bool bc_ask_is_interactive(void)
{
	return bc_host()->params.ask && !bc_ask_is_piped();
}

int bc_ask_await_input(const struct bcs_key *key)
{
	struct timespec limit = { .tv_sec = (time_t)MIN(key->params.timeout, INT32_MAX) };
	struct pollfd ready = { .fd = STDIN_FILENO, .events = POLLIN };

	if (!ppoll(&ready, 1, limit.tv_sec ? &limit : NULL, NULL))
		return bc_fail(-ETIMEDOUT, "no passphrase came in time; raise the timeout");
	return 0;
}

int bc_ask_has_input(const struct bcs_key *key, bool *piped)
{
	struct pollfd ready = { .fd = STDIN_FILENO, .events = POLLIN };
	int bytes = 0;

	*piped = false;
	if (!bc_ask_is_piped())
		return 0;
	/* Nothing tells a slow gpg from an ssh that will never write. */
	if (!key->params.timeout && !poll(&ready, 1, SILENCE_MS))
		bc_warn("waiting for a passphrase on standard input; " FOR_TOKEN);
	if (bc_ask_await_input(key))
		return bc_fail(-ETIMEDOUT, "no passphrase came in time; " FOR_TOKEN);
	*piped = !ioctl(STDIN_FILENO, FIONREAD, &bytes) && bytes;
	return 0;
}

static int ask_host(struct bcs_key *key, enum bcs_question_kind kind, const char *prompt,
		    struct bc_secret *line)
{
	const struct bcs_context_params *host = &bc_host()->params;
	int err = bc_secret_init(line, BCS_PASSPHRASE_MAX);
	bool may_guess = kind == BCS_ASK_PASSPHRASE && !key->never_guess &&
			 bc_ask_tries(key) != 1 && key->guesses < GUESSES_MAX;
	struct bcs_question question = {
		.kind = kind,
		.prompt = prompt,
		.timeout = key->params.timeout,
		.last_was_wrong = key->last_was_wrong,
		.may_guess = may_guess,
		.answer = (char *)line->data,
	};

	if (err)
		return err;
	key->last_was_wrong = key->guessed = false;
	if (!host->ask(&question, host->ask_user)) {
		err = bc_host_refused(-ENODATA, "no passphrase was given");
		/* These two would be taken for a wrong answer, and asked again. */
		return err == -EKEYREJECTED || err == -ENOKEY ? -ENODATA : err;
	}
	key->guessed = may_guess && question.guessed;
	key->guesses += key->guessed;
	line->size = question.answer_size;
	return bc_key_line_check(line);
}

int bc_ask(struct bcs_key *key, enum bcs_question_kind kind, const char *what, const char *name,
	   struct bc_secret *line)
{
	char prompt[BC_MESSAGE_MAX];
	int err;

	*line = (struct bc_secret){ 0 };
	snprintf(prompt, sizeof(prompt), "%s for %s: ", what, name);
	bc_debug("asking: %s", prompt);
	if (key->headless)
		err = bc_fail(-ENODATA, "%s is headless, so nothing is asked", name);
	else if (bc_ask_is_piped())
		err = bc_key_line_read(key, line);
	else if (bc_ask_is_interactive())
		err = ask_host(key, kind, prompt, line);
	else if (bc_host()->stdin_is_taken)
		err = bc_fail(-ENODATA, "standard input is taken, so the passphrase cannot be "
					"asked for; run this at a terminal");
	else
		err = bc_fail(-ENODATA, "a secret is needed; give the key a {secret}, or the "
					"context an {ask} callback");
	if (err)
		bc_secret_clear(line);
	return err;
}

static const char *noun_of(enum bcs_question_kind kind)
{
	return kind == BCS_ASK_NEW_PIN ? "PIN" : "passphrase";
}

int bc_ask_passphrase(struct bcs_key *key, enum bcs_question_kind kind, const char *what,
		      const char *name, struct bc_secret *line)
{
	int err = bc_ask(key, kind, what, name, line);

	if (err || line->size)
		return err;
	bc_secret_clear(line);
	return bc_fail(-ENOKEY, "the %s is empty, and an empty one is refused", noun_of(kind));
}

static int ask_twice(struct bcs_key *key, enum bcs_question_kind kind, const char *name,
		     struct bc_secret *line)
{
	const char *noun = noun_of(kind);
	struct bc_secret again;
	int err = bc_ask_passphrase(key, kind, bc_words("New %s", noun), name, line);

	if (err == -ENODATA && kind == BCS_ASK_NEW_PIN)
		return bc_fail(err, "%s needs a new PIN for the TPM, and none was given", name);
	if (err == -ENODATA)
		return bc_fail(err, "%s needs a new passphrase: %s", name, bc_error_message());
	if (err || !bc_ask_is_interactive())
		return err;
	err = bc_ask(key,
		     kind == BCS_ASK_NEW_PIN ? BCS_ASK_NEW_PIN_AGAIN : BCS_ASK_NEW_PASSPHRASE_AGAIN,
		     bc_words("The same %s again", noun), name, &again);
	if (!err && (again.size != line->size || CRYPTO_memcmp(again.data, line->data, again.size)))
		err = -EKEYREJECTED;
	bc_secret_clear(&again);
	return err;
}

int bc_ask_new(struct bcs_key *key, enum bcs_question_kind kind, const char *name,
	       struct bc_secret *line)
{
	int err;

	for (uint32_t used = 1; (err = ask_twice(key, kind, name, line)) == -EKEYREJECTED; used++) {
		bc_secret_clear(line);
		if (used == bc_ask_tries(key))
			return bc_fail(err, "the %ss do not match; nothing was changed",
				       noun_of(kind));
		bc_note("the %ss do not match; try again", noun_of(kind));
	}
	return err;
}

uint32_t bc_ask_tries(const struct bcs_key *key)
{
	return key->params.tries == UINT32_MAX ? 0 : key->params.tries ?: DEFAULT_TRIES;
}

bool bc_ask_again(struct bcs_key *key, int err, unsigned int *used)
{
	if (!bc_ask_is_interactive())
		return false;
	if (key->guessed)
		return true;
	if (++*used != bc_ask_tries(key)) {
		bc_note("%s", bc_error_message());
		key->last_was_wrong = true;
		return true;
	}
	if (err == -EKEYREJECTED)
		bc_warn("check Caps Lock and the keyboard layout, which may not be the one that "
			"the passphrase was set with");
	return false;
}

bool bc_ask_retry(struct bcs_key *key, int err, unsigned int *used)
{
	return (err == -EKEYREJECTED || err == -ENOKEY) && !key->params.key_file &&
	       !key->params.secret && bc_ask_again(key, err, used);
}

int bc_ask_advise_file(const struct bcs_key *key, int err, const char *setting)
{
	if (err != -ENODATA && err != -EMSGSIZE)
		return err;
	if (key->at_boot)
		return bc_fail(err, "%s, or name a key file in the volume's line",
			       bc_error_message());
	return bc_fail(err, "%s, or use %s", bc_error_message(), bc_words_of(setting));
}
