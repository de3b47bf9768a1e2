// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/tokens/program.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/process.h"
#include "base/secure_memory.h"
#include "base/status.h"
#include "base/text.h"

#ifdef BC_PORTABLE
#define IS_PORTABLE true
#else
#define IS_PORTABLE false
#endif

#define LOADER_WORDS "error while loading shared libraries: "

static const struct {
	const char *title, *packages;
} kinds[BC_TOKEN_KINDS] = {
	[BC_FACTOR_TPM2] = { "the TPM", "tpm2-tss (Debian: libtss2-esys-3.0.2-0, libtss2-rc0 and "
					"libtss2-tctildr0)" },
	[BC_FACTOR_FIDO2] = { "the security key", "libfido2 (Debian: libfido2-1)" },
	[BC_FACTOR_TANG] = { "the Tang server",
			     "libjose and libcurl (Debian: libjose0 and libcurl4)" },
};

#define give_up(job, why, ...) \
	((job)->status = (why), snprintf((job)->message, sizeof((job)->message), __VA_ARGS__))

const char *bc_token_title(enum bc_factor kind)
{
	return kinds[kind].title;
}

/* -ETIMEDOUT, or -EPIPE if the program has gone. */
static int exchange(int socket, const struct bc_token_job *job, struct bc_token_job *reply)
{
	double deadline = bc_clock() + job->timeout + BC_TOKEN_GRACE_SECONDS;
	size_t received = 0;

	if (send(socket, job, sizeof(*job), MSG_NOSIGNAL) != sizeof(*job))
		return -EPIPE;
	while (received < sizeof(*reply)) {
		struct pollfd ready = { .fd = socket, .events = POLLIN };
		double left = deadline - bc_clock();
		ssize_t got;

		if (left <= 0)
			return -ETIMEDOUT;
		if (poll(&ready, 1, (int)MIN(left * 1000 + 1, INT32_MAX)) <= 0)
			continue;
		got = recv(socket, (char *)reply + received, sizeof(*reply) - received, 0);
		if (got <= 0)
			return -EPIPE;
		received += got;
	}
	return 0;
}

/* The program has been reading what a stranger sent, so it sets only its own part. */
static void take_reply(enum bc_factor kind, struct bc_token_job *job, struct bc_token_job *reply)
{
	struct bc_tang_part *tang = &job->record.tang;

	if (kind == BC_FACTOR_TPM2)
		job->record.tpm2 = reply->record.tpm2;
	else if (kind == BC_FACTOR_FIDO2)
		job->record.fido2 = reply->record.fido2;
	else
		tang->client_key = reply->record.tang.client_key;
	if (kind == BC_FACTOR_TANG && job->task == BC_TOKEN_SURVEY) {
		tang->server_key = reply->record.tang.server_key;
		memcpy(tang->thumbprint, reply->record.tang.thumbprint, BC_TANG_THUMBPRINT_MAX);
	}
	memcpy(job->secret, reply->secret, sizeof(job->secret));
	memcpy(job->device, reply->device, sizeof(job->device) - 1);
	memcpy(job->message, reply->message, sizeof(job->message) - 1);
	job->tries_left = reply->tries_left;
	job->status = reply->status;
	if (reply->warning[0])
		bc_warn("%.*s", (int)sizeof(reply->warning), reply->warning);
}

/* Logs the start of what it printed. Gives the name of a library that the loader missed, or NULL. */
static const char *read_output(int output, char *text, size_t size)
{
	ssize_t got = pread(output, text, size - 1, 0);
	const char *missing = NULL;

	text[MAX(got, 0)] = '\0';
	for (char *line; (line = strsep(&text, "\n"));) {
		char *words = strstr(line, LOADER_WORDS);

		if (*line)
			bc_debug("%s", line);
		if (!words)
			continue;
		words += strlen(LOADER_WORDS);
		missing = strsep(&words, ":");
	}
	return missing;
}

static void converse(enum bc_factor kind, struct bc_token_job *job, struct bc_token_job *reply,
		     int ends[2], int output)
{
	char name[16], path[PATH_MAX], printed[4096];
	const char *missing, *title = kinds[kind].title;
	pid_t pid;
	int err;

	bc_text_format(name, sizeof(name), "token-%s", bc_factor_name(kind));
	bc_process_locate_own(name, path);
	err = bc_process_start_apart(&pid, (const char *[]){ path, NULL }, ends[1], output);
	close(ends[1]);
	if (err) {
		give_up(job, BCS_UNAVAILABLE,
			"%s needs the program %.200s, which cannot be run: %s; install "
			"libbcryptsetup1, or rebuild the initramfs",
			title, path, strerror(-err));
		return;
	}
	err = exchange(ends[0], job, reply);
	if (err == -ETIMEDOUT)
		kill(pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	missing = read_output(output, printed, sizeof(printed));
	if (!err)
		take_reply(kind, job, reply);
	else if (missing)
		give_up(job, BCS_UNAVAILABLE, "%s needs the library %.100s; install %s", title,
			missing, kinds[kind].packages);
	else if (err == -ETIMEDOUT)
		give_up(job, BCS_TOKEN_UNREACHABLE, "%s gave no answer within %s", title,
			bc_duration_text(job->timeout).text);
	else
		give_up(job, BCS_FAILED,
			"the program %.200s, which serves %s, ended with no answer", path, title);
}

int bc_token_program_run(enum bc_factor kind, struct bc_token_job *job, enum bc_token_task task)
{
	struct bc_token_job *reply = bc_secret_alloc(sizeof(*reply));
	int ends[2], output = memfd_create("output", MFD_CLOEXEC);

	job->size = sizeof(*job);
	job->task = task;
	job->status = BCS_OK;
	if (IS_PORTABLE) {
		give_up(job, BCS_UNAVAILABLE,
			"this portable build cannot use %s; use the full bcryptsetup",
			kinds[kind].title);
	} else if (!reply || output < 0 ||
		   socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)) {
		give_up(job, BCS_FAILED, "cannot reach %s: %s", kinds[kind].title, strerror(errno));
	} else {
		converse(kind, job, reply, ends, output);
		close(ends[0]);
	}
	if (output >= 0)
		close(output);
	bc_secret_free(reply);
	return job->status ? bc_fail(-bc_status_errno(job->status), "%s", job->message) : 0;
}
