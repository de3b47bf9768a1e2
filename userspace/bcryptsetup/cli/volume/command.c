// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/volume/command.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/secret.h"
#include "base/error.h"
#include "base/text.h"
#include "lib/codec/header.h"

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

static int start(pid_t *pid, const char *program, int input, int output)
{
	char *const argv[] = { (char *)program, NULL };
	posix_spawn_file_actions_t files;
	int failure;

	posix_spawn_file_actions_init(&files);
	failure = posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO) ?:
			  posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
	if (!failure)
		failure = posix_spawnp(pid, program, &files, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&files);
	if (failure)
		return bc_fail(-EINVAL,
			       "cannot run the key command %s: %s; give one program, with no "
			       "arguments",
			       program, strerror(failure));
	return 0;
}

static int collect(struct bc_secret *answer, pid_t pid, int output, const char *program)
{
	char name[BC_MESSAGE_MAX];
	bool abandoned;
	int status, err;

	snprintf(name, sizeof(name), "the answer of %s", program);
	err = cli_key_stream_read(answer, output, name);
	abandoned = err && err != -ENODATA;
	if (abandoned)
		kill(pid, SIGKILL);
	if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		return bc_fail_errno("cannot wait for %s", program);
	if (abandoned || !status)
		return err;
	if (WIFSIGNALED(status))
		return bc_fail(-EIO, "the key command %s was killed by signal %d", program,
			       WTERMSIG(status));
	return bc_fail(-EIO, "the key command %s failed with status %d", program,
		       WEXITSTATUS(status));
}

int cli_key_command_run(struct bc_secret *answer, const char *program, const uint8_t *challenge)
{
	int output[2], err, input = challenge_pipe(challenge);
	pid_t pid = 0;

	*answer = (struct bc_secret){ 0 };
	if (input < 0)
		return input;
	if (pipe2(output, O_CLOEXEC)) {
		err = bc_fail_errno("cannot make a pipe");
	} else {
		err = start(&pid, program, input, output[1]);
		close(output[1]);
		if (!err)
			err = collect(answer, pid, output[0], program);
		close(output[0]);
	}
	close(input);
	if (err)
		bc_secret_clear(answer);
	return err;
}
