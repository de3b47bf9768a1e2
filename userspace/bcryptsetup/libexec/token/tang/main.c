// SPDX-License-Identifier: GPL-2.0-or-later
/* The token program for Tang servers. */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libexec/token/tang/advertisement.h"
#include "libexec/token/tang/exchange.h"
#include "libexec/token/tang/http.h"

static struct bc_tang_answer answer;

/*
 * A retired signing key cannot be the confirmed one. The server would sign adv/THUMBPRINT with it,
 * but no longer lists it, and a thumbprint alone verifies nothing.
 */
static int survey(struct bc_token_job *job)
{
	struct bc_tang_part *part = &job->record.tang;
	struct bc_tang_advertisement found;
	const char *fault;
	int err = bc_tang_request(job, "adv", NULL, &answer);

	if (err)
		return err;
	if (answer.not_found)
		return bc_tang_fail(
			job, BCS_TOKEN_UNREACHABLE,
			"has no advertisement (HTTP status 404); check the URL, which ends before /adv");
	fault = bc_tang_advertisement_parse(&found, answer.body, answer.size, part->thumbprint);
	if (fault)
		return bc_tang_fail(job, BCS_TOKEN_UNREACHABLE,
				    "sent an answer that %s; check the URL and the server's keys",
				    fault);
	if (*part->thumbprint && !found.has_wanted)
		return bc_tang_fail(
			job, BCS_WRONG_TOKEN,
			"has the thumbprint %s, not %s; run tang-show-keys on the server to see its current one",
			found.thumbprint, part->thumbprint);
	part->server_key = found.exchange_key;
	memcpy(part->thumbprint, found.thumbprint, sizeof(part->thumbprint));
	return 0;
}

static int enrol(struct bc_token_job *job)
{
	if (!bc_tang_enrol(&job->record.tang, job->secret))
		return bc_fail(-EIO, "libjose cannot make a key for the Tang server %.200s",
			       job->record.tang.url);
	return 0;
}

static int recover(struct bc_token_job *job, const struct bc_tang_recovery *recovery)
{
	char path[sizeof("rec/") + sizeof(recovery->key_id)];
	int err;

	snprintf(path, sizeof(path), "rec/%s", recovery->key_id);
	err = bc_tang_request(job, path, recovery->request, &answer);
	if (err)
		return err;
	if (answer.not_found)
		return bc_tang_fail(
			job, BCS_WRONG_TOKEN,
			"does not have the key %s, which was deleted or is another server's; restore it there, or unlock another way and enrol again",
			recovery->key_id);
	if (!bc_tang_recovery_unblind(recovery, answer.body, answer.size, job->secret))
		return bc_tang_fail(
			job, BCS_TOKEN_UNREACHABLE,
			"sent an answer that is not a point of its key's curve; check that a Tang server still runs at that URL");
	return 0;
}

static int unlock(struct bc_token_job *job)
{
	struct bc_tang_recovery recovery;
	int err;

	if (!bc_tang_recovery_begin(&recovery, &job->record.tang))
		return bc_tang_fail(
			job, BCS_WRONG_TOKEN,
			"was not asked, since the key stored for it is not a point of its curve; unlock another way and enrol again");
	err = recover(job, &recovery);
	bc_tang_recovery_end(&recovery);
	return err;
}

/* libjose holds private keys and shared points in JSON strings. */
static void wipe_and_free(void *memory)
{
	if (memory)
		explicit_bzero(memory, malloc_usable_size(memory));
	free(memory);
}

int main(void)
{
	static bc_token_task_fn *const tasks[BC_TOKEN_TASKS] = {
		[BC_TOKEN_SURVEY] = survey,
		[BC_TOKEN_ENROL] = enrol,
		[BC_TOKEN_UNLOCK] = unlock,
	};

	json_set_alloc_funcs(malloc, wipe_and_free);
	return bc_token_serve(tasks);
}
