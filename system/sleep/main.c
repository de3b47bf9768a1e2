// SPDX-License-Identifier: GPL-2.0-or-later
/* Locks the volumes that have --lock-on-sleep before a sleep, and has them unlocked after it. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <syslog.h>
#include <unistd.h>

#include "base/host.h"
#include "base/text.h"
#include "cli/message_terms.h"
#include "sleep.h"

void report(int priority, const char *format, ...)
{
	char message[2 * BC_MESSAGE_MAX], prefix[8] = "", *escaped;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	escaped = bc_escape(message, BC_ESCAPE_TERMINAL);
	if (getenv("JOURNAL_STREAM"))
		bc_text_format(prefix, sizeof(prefix), "<%d>", priority);
	else if (priority <= LOG_ERR)
		syslog(priority, "%s", escaped ?: "out of memory");
	fprintf(stderr, "%sbcryptsetup-sleep: %s\n", prefix, escaped ?: "out of memory");
	free(escaped);
}

static void log_warning(enum bcs_log_level level, const char *message, void *unused)
{
	(void)unused;
	if (level == BCS_LOG_WARNING)
		report(LOG_WARNING, "%s", message);
}

static int post(void)
{
	int err;

	if (access(SLEEPING, F_OK))
		return 0;
	if (lock_restore_settings())
		report(LOG_ERR, "%s", bc_error_message());
	unlink(SLEEPING);
	freezer_thaw(true);
	err = unlocker_start();
	/* Nothing else would. */
	if (err)
		freezer_thaw(false);
	return err;
}

static int pre(const char *kind)
{
	/* Of a kind that we do not know, assume the worst. */
	if (!lock_before_sleep(strcmp(kind, "suspend") != 0))
		return 0;
	report(LOG_EMERG, "%s is refused: %s", kind, bc_error_message());
	return post() ?: 1;
}

static int run(int argc, char **argv)
{
	bool two = argc == 2, three = argc == 3;

	if (geteuid() != 0)
		return bc_fail(-EPERM, "only root can lock volumes for a sleep");
	if (chdir("/"))
		return bc_fail_errno("cannot leave the working directory");
	if (three && !strcmp(argv[1], "pre"))
		return pre(argv[2]);
	if ((two || three) && !strcmp(argv[1], "post"))
		return post();
	if (two && !strcmp(argv[1], "unlock"))
		return unlocker_run();
	/* After an unlocker that was killed. */
	if (two && !strcmp(argv[1], "thaw")) {
		if (access(SLEEPING, F_OK))
			freezer_thaw(false);
		return 0;
	}
	return bc_fail(-EINVAL, "usage: bcryptsetup-sleep pre|post suspend|hibernate");
}

int main(int argc, char **argv)
{
	static struct bc_host host = {
		.params = { .log = log_warning, .term = cli_term },
	};
	static char path[4 * PATH_MAX];
	int err;

	bc_text_format(path, sizeof(path), "%s:" SBIN_DIR, getenv("PATH") ?: "");
	host.params.program_path = path;
	bc_host_switch(&host);
	err = run(argc, argv);
	if (err < 0)
		report(LOG_ERR, "%s", bc_error_message());
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
