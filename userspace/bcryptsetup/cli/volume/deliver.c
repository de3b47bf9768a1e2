// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/volume/deliver.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/output.h"
#include "base/clock.h"
#include "base/error.h"

/* Not for ever: a script may wait for our end before it reads. */
#define READER_WAIT_SECONDS 2
#define POLL_MS 5

static int fail_to_deliver(int err)
{
	return bc_fail(
		err,
		"%s, so no key was added; send the output to a terminal, or to a file on a disk with room",
		bc_error_message());
}

int cli_deliver_check(void)
{
	struct stat st;

	if (fstat(STDOUT_FILENO, &st) || (fcntl(STDOUT_FILENO, F_GETFL) & O_ACCMODE) == O_RDONLY)
		return fail_to_deliver(bc_fail(-EIO, "standard output is closed"));
	if (S_ISCHR(st.st_mode) && !isatty(STDOUT_FILENO) && lseek(STDOUT_FILENO, 0, SEEK_CUR) >= 0)
		return fail_to_deliver(bc_fail(
			-EIO, "standard output is a device that keeps nothing, like /dev/null"));
	return 0;
}

/* A pipe takes the text even if its reader is about to leave. The last newline need not be read. */
static int wait_for_reader(void)
{
	double deadline = bc_clock() + READER_WAIT_SECONDS;
	struct pollfd end = { .fd = STDOUT_FILENO };
	int unread;

	while (!ioctl(STDOUT_FILENO, FIONREAD, &unread) && unread > 1) {
		if (end.revents & POLLERR)
			return bc_fail(-EPIPE,
				       "the reader of standard output left without the key");
		if (bc_clock() >= deadline) {
			bc_warn("the new key waits unread in the pipe, and is enrolled all the same; "
				"make sure that it arrives");
			break;
		}
		poll(&end, 1, POLL_MS);
	}
	return 0;
}

static int settle(void)
{
	struct stat st;

	if (fstat(STDOUT_FILENO, &st) || (S_ISREG(st.st_mode) && fsync(STDOUT_FILENO)))
		return bc_fail_errno("cannot flush standard output");
	return S_ISFIFO(st.st_mode) ? wait_for_reader() : 0;
}

int cli_deliver(const char *text, size_t size)
{
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	return cli_print_secret(text, size) || settle() ? fail_to_deliver(-EIO) : 0;
}
