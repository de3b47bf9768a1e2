// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/options/open.h"

#include <string.h>

#include "base/error.h"

#define DURATION .kind = CLI_DURATION, .value_name = "TIME", .min = 1, .max = 366 * 86400

struct cli_option opt_backend = {
	.name = "backend",
	.kind = CLI_TEXT,
	.value_name = "BACKEND",
	.choices = "bcrypt|crypt|fuse",
	.help = "use this back end, not the first that works",
};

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
	.help = "hold new I/O until `resume` (the default), or fail it",
};

struct cli_option opt_max_sleep = {
	.name = "max-sleep",
	DURATION,
	.help = "fail I/O that has been held this long",
};

struct cli_option opt_timeout_hook = {
	.name = "timeout-hook",
	.kind = CLI_PATH,
	.value_name = "PROGRAM",
	.help = "run this, with the volume's name, when the key has expired",
};

struct cli_option opt_lock_on_sleep = {
	.name = "lock-on-sleep",
	.help = "wipe the key before the machine sleeps, and ask again on waking",
};

struct cli_option opt_disable_keyring = {
	.name = "disable-keyring",
	.help = "no effect: the key always reaches the kernel through its keyring",
};

#define PERF .help = "as in cryptsetup, where dm-crypt serves the volume"

/* In the order of enum bcs_tuning. */
struct cli_option opt_perf[] = {
	{ .name = "perf-high_priority", PERF },		 { .name = "perf-same_cpu_crypt", PERF },
	{ .name = "perf-submit_from_crypt_cpus", PERF }, { .name = "perf-no_read_workqueue", PERF },
	{ .name = "perf-no_write_workqueue", PERF },
};

unsigned int cli_open_flags(void)
{
	return cli_flags() | (opt_lock_on_sleep.given ? BCS_LOCK_ON_SLEEP : 0);
}

int cli_open_params(struct bcs_open_params *params, const char *name)
{
	*params = (struct bcs_open_params){
		.struct_size = sizeof(*params),
		.name = name,
		.backend = opt_backend.text,
		.key_timeout = opt_key_timeout.number,
		.idle_timeout = opt_idle_timeout.number,
		.fail_on_timeout = opt_on_timeout.given && !strcmp(opt_on_timeout.text, "fail"),
		.max_sleep = opt_max_sleep.number,
		.timeout_hook = opt_timeout_hook.text,
	};
	for (size_t i = 0; i < ARRAY_SIZE(opt_perf); i++)
		params->tuning |= !!opt_perf[i].given << i;
	if (opt_on_timeout.given && !params->key_timeout && !params->idle_timeout)
		return bc_fail(-EINVAL, "--on-timeout, --max-sleep and --timeout-hook need "
					"--key-timeout or --idle-timeout");
	return 0;
}
