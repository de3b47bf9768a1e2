// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/mapping/timeout.h"

#include <stdlib.h>
#include <string.h>
#include <syslog.h>
#include <unistd.h>

#include "cli/mapping/verbs.h"
#include "lib/base/error.h"
#include "lib/base/process.h"
#include "lib/mapping/lock.h"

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
struct cli_option opt_timeout_hook = {
	.name = "timeout-hook",
	.kind = CLI_PATH,
	.value_name = "PROGRAM",
	.help = "run this, with the volume's name, when the key has expired",
};

/* As an absolute path, since the watcher does not stay in the caller's folder. */
static int find_hook(char hook[PATH_MAX])
{
	char path[PATH_MAX];

	hook[0] = '\0';
	if (!opt_timeout_hook.given ||
	    (bc_process_find(opt_timeout_hook.text, path, sizeof(path)) && realpath(path, hook)))
		return 0;
	return bc_fail(-EINVAL,
		       "--timeout-hook %s is not a program that can be run; check the path",
		       opt_timeout_hook.text);
}

int cli_timeout_read(struct bc_timeouts *timeouts)
{
	char hook[PATH_MAX];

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
	return find_hook(hook);
}

/* A fresh program rather than a fork, so that it has never held a secret. */
static int start_watcher(const struct bc_mapping *mapping)
{
	char hook[PATH_MAX];
	int err = find_hook(hook);
	const char *const argv[] = {
		"bcryptsetup", "watch", mapping->name, hook[0] ? "--timeout-hook" : NULL,
		hook,	       NULL,
	};

	return err ?: bc_process_detach("/proc/self/exe", argv);
}

int cli_timeout_start(const struct bc_mapping *mapping)
{
	int err;

	if (!mapping->timeouts.key && !mapping->timeouts.idle)
		return 0;
	err = bc_lock_check_ahead(mapping, opt_force.given) ?: start_watcher(mapping);
	return err ? bc_mapping_abandon(mapping, err) : 0;
}

static void act_on_expiry(const struct bc_mapping *mapping, const char *hook)
{
	syslog(LOG_NOTICE, "the key of %s has expired", mapping->name);
	bc_lock_drop_cache(mapping);
	if (hook[0] && bc_process_run((const char *const[]){ hook, mapping->name, NULL }))
		syslog(LOG_WARNING, "%s", bc_error_message());
}

static int run_watch(const struct cli_call *call)
{
	struct bc_mapping first, mapping;
	uint32_t handled = 0;
	bool expired = false;
	char hook[PATH_MAX];
	int err = find_hook(hook) ?: bc_mapping_find(call->operands[0], &first);

	if (err)
		return err;
	if (chdir("/"))
		return bc_fail_errno("cannot leave the working directory");
	for (mapping = first; !err && !strcmp(mapping.instance, first.instance);) {
		/* The event count tells a second expiry from the first, if we missed the resume. */
		if (mapping.state == BC_MAPPING_LOCKED && !mapping.suspended &&
		    (!expired || mapping.event != handled)) {
			expired = true;
			handled = mapping.event;
			act_on_expiry(&mapping, hook);
		}
		err = mapping.backend->wait(&mapping) ?: bc_mapping_find(first.name, &mapping);
	}
	return err == -ENODEV ? 0 : err;
}

const struct cli_verb verb_watch = {
	.name = "watch",
	.operands = "NAME",
	.summary = "act each time that a volume's key expires",
	.details =
		"Drops the cached cleartext and runs the hook, until the volume is closed. `open` "
		"starts this in the background when it sets a timeout. The key expires whether or "
		"not a watcher runs.",
	.example = "bcryptsetup watch data --timeout-hook /usr/local/bin/tell-me",
	.options = CLI_OPTIONS(&opt_timeout_hook),
	.run = run_watch,
};
