// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/ops/watch.h"

#include <stdlib.h>
#include <string.h>
#include <syslog.h>
#include <unistd.h>

#include "base/process.h"
#include "lib/backends/fuse/server.h"
#include "lib/device/mapper_names.h"
#include "lib/mapping/page_cache.h"

#define TIDY_POLLS 250
#define TIDY_POLL_US 20000

/* As an absolute path, since the watcher does not stay in the caller's folder. */
static int find_hook(const char *given, char hook[PATH_MAX])
{
	char path[PATH_MAX];

	hook[0] = '\0';
	if (!given || (bc_process_find(given, path, sizeof(path)) && realpath(path, hook)))
		return 0;
	return bc_fail(-EINVAL,
		       "{timeout_hook} %s is not a program that can be run; check the path", given);
}

int bc_watch_check_hook(const char *given)
{
	char hook[PATH_MAX];

	return find_hook(given, hook);
}

/* A fresh program rather than a fork, so that it has never held a secret. */
int bc_watch_start(const struct bc_mapping *mapping, const char *given)
{
	char hook[PATH_MAX];
	int err = find_hook(given, hook);
	const char *const argv[] = {
		"bcryptsetup", "watch", mapping->name, hook[0] ? "--timeout-hook" : NULL,
		hook,	       NULL,
	};

	if (err)
		return err;
	return bc_process_start_helper(argv);
}

static void log_warning(enum bcs_log_level level, const char *message, void *unused)
{
	(void)unused;
	if (level == BCS_LOG_WARNING)
		syslog(LOG_WARNING, "%s", message);
}

static void act_on_expiry(const struct bc_mapping *mapping, const char *hook)
{
	syslog(LOG_NOTICE, "the key of %s has expired", mapping->name);
	bc_cache_fit_limits(mapping);
	bc_cache_drop(mapping);
	if (hook[0] && bc_process_run((const char *const[]){ hook, mapping->name, NULL }))
		bc_warn("%s", bc_error_message());
}

static int watch(const char *name, const char *given)
{
	struct bc_mapping mapping;
	uint32_t handled = 0;
	bool expired = false;
	char hook[PATH_MAX];
	int err = find_hook(given, hook) ?: bc_mapping_find(name, &mapping);

	if (err)
		return err;
	if (chdir("/"))
		return bc_fail_errno("cannot leave the working directory");
	bc_host()->params.log = log_warning;
	while (!err) {
		/* The event count tells a second expiry from the first, if we missed the resume. */
		if (mapping.state == BC_MAPPING_LOCKED && !mapping.suspended &&
		    (!expired || mapping.event != handled)) {
			expired = true;
			handled = mapping.event;
			act_on_expiry(&mapping, hook);
		}
		err = mapping.backend->wait(&mapping) ?: bc_mapping_refresh(&mapping);
	}
	return err == -ENODEV ? 0 : err;
}

/* The kernel drops a name before its disk, and until then the node does not look stale. */
static void tidy_node(const char *name)
{
	struct bc_mapping reopened;

	for (int i = 0; i < TIDY_POLLS; i++) {
		bc_mapper_tidy(name);
		if (!bc_mapper_is_node(name) || !bc_mapping_find(name, &reopened))
			return;
		usleep(TIDY_POLL_US);
	}
}

static int watch_and_tidy(const char *name, const char *hook)
{
	struct bc_failure failure = bc_failure_save(watch(name, hook));

	if (!strchr(name, '/'))
		tidy_node(name);
	return bc_failure_restore(&failure);
}

enum bcs_status bcs_watch(struct bcs_context *context, const char *name, const char *timeout_hook)
{
	return BC_CALL(context, 0, 0,
		       bc_params_require(name, "name") ?: watch_and_tidy(name, timeout_hook));
}

enum bcs_status bcs_serve(struct bcs_context *context)
{
	return BC_CALL(context, 0, 0, bc_fuse_serve());
}
