// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/deliver.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/secure_memory.h"
#include "cli/library.h"

/* Not for ever: a script may wait for our end before it reads. */
#define READER_WAIT_SECONDS 2
#define POLL_MS 5

static int fail_to_deliver(int err)
{
	return bc_fail(err,
		       "%s, so no key was added; send the output to a terminal, or to a file on a "
		       "disk with room",
		       bc_error_message());
}

int cli_deliver_check(const char *device)
{
	const char *const needed[] = { device, opt_header.text, opt_key_file.text,
				       opt_factor_file.text, opt_key_command.text };
	struct stat st;

	if (fstat(STDOUT_FILENO, &st) || (fcntl(STDOUT_FILENO, F_GETFL) & O_ACCMODE) == O_RDONLY)
		return fail_to_deliver(bc_fail(-EIO, "standard output is closed"));
	for (size_t i = 0; i < ARRAY_SIZE(needed); i++)
		if ((S_ISREG(st.st_mode) || S_ISBLK(st.st_mode)) && cli_is_stdout(needed[i]))
			return fail_to_deliver(
				bc_fail(-EINVAL, "standard output is %s, which must stay as it is",
					needed[i]));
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
			bc_warn("the new key waits unread in the pipe, and is enrolled all the "
				"same; make sure that it arrives");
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

/* The lines of @text, as the last field of a report: a string, or for shares an array. */
static int print_json(const char *text, size_t size, int slot, bool shares)
{
	static const char between[] = "\",\n    \"";
	json_object *report = json_object_new_object();
	struct bc_secret joined;
	int err = bc_secret_init(&joined, 2 * size);
	char *out = (char *)joined.data;

	bc_report_number(report, "slot", slot);
	bc_report_bool(report, "added", true);
	if (shares)
		bc_report_text(bc_report_array(report, "shares"), NULL, "");
	else
		bc_report_text(report, "recovery_key", "");
	for (size_t i = 0; !err && i + 1 < size; i++)
		out = text[i] == '\n' ? stpcpy(out, between) : mempcpy(out, text + i, 1);
	err = err ? bc_report_give(report, NULL, err) :
		    cli_report_print_with_secret(report, (char *)joined.data,
						 out - (char *)joined.data);
	bc_secret_clear(&joined);
	return err;
}

bool cli_deliver(const char *text, size_t size, int slot, void *enrol)
{
	bool shares = ((const struct bcs_enrol_params *)enrol)->generate == BCS_GENERATE_SHARES;
	int err;

	cli_ignore_write_signals();
	err = opt_json.given ? print_json(text, size, slot, shares) : cli_print_secret(text, size);
	return cli_answer(err || settle() ? fail_to_deliver(-EIO) : 0);
}
