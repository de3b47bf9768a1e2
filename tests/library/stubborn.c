// SPDX-License-Identifier: GPL-2.0-or-later
/* Count the questions put to an `ask` that always guesses wrong, or that guesses and then refuses. */
#include <bcryptsetup.h>
#include <stdio.h>

static struct bcs_context *context;
static int asked, refuse_from;

static bool ask(struct bcs_question *question, void *unused)
{
	(void)unused;
	if (++asked >= refuse_from)
		return bcs_refuse(context, BCS_UNUSABLE_SECRET, "no more");
	question->answer[0] = 'x';
	question->answer_size = 1;
	question->guessed = true;
	return true;
}

static void count(struct bcs_volume *volume, uint32_t tries, int refusal)
{
	const struct bcs_key_params params = { .struct_size = sizeof(params), .tries = tries };
	struct bcs_key *key;
	enum bcs_status status = bcs_key_new(context, &params, &key);

	asked = 0;
	refuse_from = refusal;
	if (!status)
		status = bcs_test_key(volume, key, 0, NULL);
	printf("%d %s\n", asked, bcs_status_name(status));
	bcs_key_free(key);
}

int main(int argc, char **argv)
{
	const struct bcs_context_params host = { .struct_size = sizeof(host), .ask = ask };
	struct bcs_volume_params where = { .struct_size = sizeof(where), .device = argv[argc - 1] };
	struct bcs_volume *volume;

	if (bcs_context_new(&host, &context) || bcs_volume_new(context, &where, &volume))
		return 1;
	count(volume, 1, 1000);
	count(volume, 2, 1000);
	count(volume, UINT32_MAX, 2);
	bcs_volume_free(volume);
	bcs_context_free(context);
	return 0;
}
