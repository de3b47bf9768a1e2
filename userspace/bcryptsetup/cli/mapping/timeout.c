// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/mapping/timeout.h"

#include <string.h>

#include "base/error.h"

#define DURATION .kind = CLI_DURATION, .value_name = "TIME", .min = 1, .max = 366 * 86400

struct cli_option opt_key_timeout = {
	.name = "key-timeout",
	DURATION,
	.help = "wipe the key this long after it was given: 8h",
};
struct cli_option opt_idle_timeout = {
	.name = "idle-timeout",
	DURATION,
	.help = "wipe the key after this long without I/O: 15m",
};
struct cli_option opt_on_timeout = {
	.name = "on-timeout",
	.kind = CLI_TEXT,
	.value_name = "ACTION",
	.choices = "sleep|fail",
	.text = "sleep",
	.help = "hold new I/O until `resume` (the default), or fail it",
};
struct cli_option opt_max_sleep = {
	.name = "max-sleep",
	DURATION,
	.help = "fail I/O that has been held this long",
};
int cli_timeout_read(struct bc_timeouts *timeouts)
{
	*timeouts = (struct bc_timeouts){
		.key = opt_key_timeout.number,
		.idle = opt_idle_timeout.number,
		.max_sleep = opt_max_sleep.number,
		.fail = !strcmp(opt_on_timeout.text, "fail"),
	};
	if (!timeouts->key && !timeouts->idle &&
	    (opt_on_timeout.given || opt_max_sleep.given || opt_timeout_hook.given))
		return bc_fail(-EINVAL, "--on-timeout, --max-sleep and --timeout-hook need "
					"--key-timeout or --idle-timeout");
	if (timeouts->fail && timeouts->max_sleep)
		return bc_fail(-EINVAL, "--max-sleep does not go with --on-timeout fail");
	return cli_watch_check_hook();
}
