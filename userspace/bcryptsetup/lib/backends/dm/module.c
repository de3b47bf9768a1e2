// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/backends/dm/module.h"

#include <string.h>

#include <libkmod.h>

#include "base/error.h"
#include "base/process.h"

/* libkmod would use system(), which changes the host's signal handlers and prints. */
static int run_install(struct kmod_module *module, const char *command, void *unused)
{
	(void)module, (void)unused;
	return bc_process_run((const char *const[]){ "/bin/sh", "-c", command, NULL }) ?
		       -ECANCELED :
		       0;
}

int bc_module_load(void)
{
	struct kmod_ctx *kmod = kmod_new(NULL, NULL);
	struct kmod_list *found = NULL, *entry;
	int err = -ENOENT;

	if (!kmod)
		return bc_fail_memory();
	bc_debug("loading the dm-bcrypt module");
	kmod_set_log_priority(kmod, 0);
	kmod_module_new_from_lookup(kmod, "dm-bcrypt", &found);
	for (entry = found; entry; entry = kmod_list_next(found, entry)) {
		struct kmod_module *module = kmod_module_get_module(entry);

		err = kmod_module_probe_insert_module(module, 0, NULL, run_install, NULL, NULL);
		kmod_module_unref(module);
	}
	kmod_module_unref_list(found);
	kmod_unref(kmod);
	return err >= 0 ? 0 : err == -ECANCELED ? err : bc_fail(err, "%s", strerror(-err));
}
