// SPDX-License-Identifier: GPL-2.0-or-later
#include "workload.h"

#include <bcryptsetup.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(status, call) expect(job, status, call, #call)

struct job {
	const char *name;
	struct bcs_context *context;
	struct bcs_key *key, *second, *wrong;
	unsigned int callbacks;
};

static void expect(const struct job *job, int wanted, int got, const char *call)
{
	if (got == wanted)
		return;
	fprintf(stderr, "%s: %s gave %d: %s\n", job->name, call, got,
		job->context ? bcs_message(job->context) : "");
	exit(1);
}

/* Both count without a lock, since callbacks come one at a time. */
static void on_log(enum bcs_log_level level, const char *message, void *job)
{
	(void)level, (void)message;
	((struct job *)job)->callbacks++;
}

static bool on_progress(const char *step, uint64_t done, uint64_t total, void *job)
{
	(void)step, (void)done, (void)total;
	((struct job *)job)->callbacks++;
	return true;
}

static void use(struct job *job, struct bcs_volume *volume, const char *device, struct bcs_key *key)
{
	size_t size = strlen(device);
	char text[128], *json;

	EXPECT(BCS_WRONG_SECRET, bcs_unlock(volume, job->wrong, 0));
	EXPECT(true, strstr(bcs_message(job->context), device) != NULL);
	EXPECT(BCS_OK, bcs_unlock(volume, key, 0));
	EXPECT(BCS_OK, bcs_write(volume, device, size, 510));
	EXPECT(BCS_OK, bcs_read(volume, text, size, 510));
	EXPECT(0, memcmp(text, device, size));
	EXPECT(BCS_OK, bcs_lock(volume));
	snprintf(text, sizeof(text), "%s.clear", device);
	EXPECT(BCS_OK, bcs_export(volume, key, text, 0));
	EXPECT(BCS_OK, bcs_dump(volume, NULL, 0, &json));
	free(json);
}

/* With no @format, the volume exists already. */
static void visit(struct job *job, const char *suffix, const struct bcs_format_params *format)
{
	char device[64];
	struct bcs_volume_params where = { .struct_size = sizeof(where), .device = device };
	struct bcs_enrol_params cheap = { .struct_size = sizeof(cheap), .iterations = 1000 };
	struct bcs_enrol_params argon = { .struct_size = sizeof(argon),
					  .pbkdf = "argon2id",
					  .iterations = 4,
					  .memory_kib = 1024,
					  .lanes = 2 };
	struct bcs_volume *volume;

	snprintf(device, sizeof(device), "%s.%s", job->name, suffix);
	EXPECT(BCS_OK, bcs_volume_new(job->context, &where, &volume));
	if (format) {
		EXPECT(BCS_OK, bcs_format(volume, format, job->key, &cheap, 0, NULL));
		EXPECT(BCS_OK, bcs_add_key(volume, job->key, job->second, &argon, 0, NULL));
	}
	use(job, volume, device, format ? job->second : job->key);
	bcs_volume_free(volume);
}

void workload(const char *name, const char *file_system)
{
	struct job *job = &(struct job){ .name = name };
	struct bcs_context_params hooks = { .struct_size = sizeof(hooks),
					    .log = on_log,
					    .log_user = job,
					    .progress = on_progress,
					    .progress_user = job };
	struct bcs_format_params usual = { .struct_size = sizeof(usual),
					   .size = 8 << 20,
					   .file_system = file_system };
	/* This one needs OpenSSL's legacy provider. */
	struct bcs_format_params old = { .struct_size = sizeof(old),
					 .size = 1 << 20,
					 .cipher = "blowfish-cbc-plain64",
					 .key_bits = 128 };

	EXPECT(BCS_OK, bcs_context_new(&hooks, &job->context));
	EXPECT(BCS_OK, bcs_key_from_passphrase(job->context, "secret", &job->key));
	EXPECT(BCS_OK, bcs_key_from_passphrase(job->context, "second", &job->second));
	EXPECT(BCS_OK, bcs_key_from_passphrase(job->context, "wrong", &job->wrong));
	visit(job, "luks", NULL);
	visit(job, "aes", &usual);
	visit(job, "blowfish", &old);
	EXPECT(true, job->callbacks > 0);
	bcs_key_free(job->key);
	bcs_key_free(job->second);
	bcs_key_free(job->wrong);
	bcs_context_free(job->context);
}
