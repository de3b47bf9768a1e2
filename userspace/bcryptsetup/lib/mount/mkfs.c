// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/mount/mkfs.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/process.h"
#include "base/text.h"
#include "lib/backends/fuse/backend.h"
#include "lib/mount/exfat.h"
#include "lib/mount/owner.h"

struct maker {
	const char *type, *program, *package;
	uint64_t size_min, size_max;
	int (*make)(const char *program, const char *path);
};

/* A discard would undo the filling that makes used and unused space look alike. */
static int make_ext4(const char *program, const char *path)
{
	struct bc_owner owner = bc_owner_invoking();
	char options[64];

	bc_text_format(options, sizeof(options), "nodiscard,root_owner=%u:%u", owner.user,
		       owner.group);
	return bc_process_run(
		(const char *const[]){ program, "-qF", "-b", "4096", "-E", options, path, NULL });
}

static int make_exfat(const char *program, const char *path)
{
	return bc_process_run((const char *const[]){ program, path, NULL }) ?:
		       bc_exfat_widen_sectors(path);
}

static int make_vfat(const char *program, const char *path)
{
	return bc_process_run((const char *const[]){ program, "-I", "-S", "4096", path, NULL });
}

static const struct maker makers[] = {
	{ "ext4", "mkfs.ext4", "e2fsprogs", BC_MIB, UINT64_MAX, make_ext4 },
	{ "exfat", "mkfs.exfat", "exfatprogs", BC_MKFS_EXFAT_MIN, UINT64_MAX, make_exfat },
	{ "vfat", "mkfs.vfat", "dosfstools", BC_MIB, 4096ull * UINT32_MAX, make_vfat },
};

static const struct maker *find_maker(const char *type)
{
	for (size_t i = 0; i < ARRAY_SIZE(makers); i++)
		if (!strcmp(type, makers[i].type))
			return &makers[i];
	bc_error_set("cannot make a file system of the type %s; choose from " BC_MKFS_TYPES, type);
	return NULL;
}

static bool has_device_mapper(void)
{
#ifdef BC_PORTABLE
	return false;
#else
	return geteuid() == 0 && !access("/dev/mapper/control", F_OK);
#endif
}

int bc_mkfs_check(const char *type, const struct bc_layout *layout)
{
	const struct maker *maker = find_maker(type);
	char path[PATH_MAX];

	if (!maker)
		return -EINVAL;
	if (!bc_process_find(maker->program, path, sizeof(path)))
		return bc_fail(-ENOENT, "making %s needs %s; install %s", type, maker->program,
			       maker->package);
	if (layout->size < maker->size_min)
		return bc_fail(-EINVAL, "%s needs at least %s; give a larger size", type,
			       bc_size_text(maker->size_min).text);
	if (layout->size > maker->size_max)
		return bc_fail(-EINVAL, "%s cannot fill %s; choose another file system", type,
			       bc_size_text(layout->size).text);
	if (!has_device_mapper() && bc_fuse_check(layout))
		return bc_fail(-EOPNOTSUPP, "the volume must be opened to make %s in it, but %s",
			       type, bc_error_message());
	return 0;
}

/*
 * Ctrl-C has ended the program that we ran. As with system(), it does not end the host too, which
 * gets our failure. A host that handles or blocks the signal still receives it.
 */
static void drop_fatal_interrupt(const sigset_t *hosts_mask)
{
	struct sigaction action;
	sigset_t interrupt;

	sigemptyset(&interrupt);
	sigaddset(&interrupt, SIGINT);
	if (!sigismember(hosts_mask, SIGINT) && !sigaction(SIGINT, NULL, &action) &&
	    action.sa_handler == SIG_DFL)
		sigtimedwait(&interrupt, NULL, &(struct timespec){ 0 });
}

/* Signals wait until the volume is closed again. */
static int open_and_make(const struct maker *maker, const struct bc_open_request *request)
{
	sigset_t mask = bc_signals_hold();
	struct bc_mapping mapping;
	int err = bc_mapping_open(request, &mapping);

	if (!err) {
		err = maker->make(maker->program, mapping.path);
		err = err ? bc_mapping_abandon(&mapping, err) :
			    bc_mapping_close(&mapping, BC_CLOSE_IF_UNUSED);
	}
	if (err)
		drop_fatal_interrupt(&mask);
	bc_signals_release(&mask);
	return err;
}

int bc_mkfs(const char *type, struct bc_device *device, const struct bc_layout *layout)
{
	const struct maker *maker = find_maker(type);
	struct bc_layout plain = *layout;
	char name[BC_NAME_MAX];
	struct bc_open_request request = {
		.name = name,
		.device = device,
		.layout = &plain,
		/* Chosen where it is the only one, so that nobody is warned of the choice. */
		.backend = has_device_mapper() ? NULL : bc_backend_fuse.name,
	};
	int err;

	if (!maker)
		return -EINVAL;
	plain.allow_discards = false;
	bc_text_format(name, sizeof(name), "bcrypt-mkfs-%s", layout->uuid);
	err = open_and_make(maker, &request);
	if (err)
		return bc_fail(err, "%s: its file system was not finished, so start again: %s",
			       device->path, bc_error_message());
	return 0;
}
