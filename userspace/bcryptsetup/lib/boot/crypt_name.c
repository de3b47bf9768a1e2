// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/boot/crypt_name.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "lib/backends/dm/devmapper.h"
#include "lib/backends/dm/module.h"

bool bc_crypt_name_is_ours(void)
{
	FILE *file = fopen(BC_CRYPT_NAME_PARAMETER, "re");
	bool ours = file && fgetc(file) == 'Y';

	if (file)
		fclose(file);
	return ours;
}

bool bc_crypt_name_is_stock(void)
{
	return !access("/sys/module/dm_crypt", F_OK);
}

static int set_parameter(char value)
{
	int fd = open(BC_CRYPT_NAME_PARAMETER, O_WRONLY | O_CLOEXEC), err = 0;

	if (fd < 0 || write(fd, &value, 1) != 1)
		err = bc_fail_errno("cannot write to " BC_CRYPT_NAME_PARAMETER);
	if (fd >= 0)
		close(fd);
	return err;
}

int bc_crypt_name_prepare(void)
{
	if (bc_module_load())
		return bc_fail(-EIO,
			       "the dm-bcrypt module does not load (%s); under Secure Boot, run "
			       "`mokutil --import /var/lib/dkms/mok.pub` and reboot",
			       bc_error_message());
	if (access("/sys/module/dm_bcrypt", F_OK))
		return bc_fail(-EIO,
			       "the dm-bcrypt module does not show in /sys/module; mount /sys, "
			       "and look for an `install` line for it in /etc/modprobe.d");
	if (access(BC_CRYPT_NAME_PARAMETER, F_OK))
		return bc_fail(-EIO, "an older dm-bcrypt module is still loaded; close its volumes "
				     "and run `rmmod dm-bcrypt`, or reboot");
	return 0;
}

int bc_crypt_name_take(void)
{
	/* Not `modprobe -r`, which would also unload the modules that dm-crypt needs. */
	if (bc_crypt_name_is_stock() && syscall(SYS_delete_module, "dm_crypt", O_NONBLOCK) &&
	    errno != ENOENT)
		return errno == EWOULDBLOCK ? bc_fail(-EBUSY, "dm-crypt is in use") :
					      bc_fail_errno("cannot unload dm-crypt");
	return bc_crypt_name_is_ours() ? 0 : set_parameter('1');
}

int bc_crypt_name_give_back(void)
{
	return bc_crypt_name_is_ours() ? set_parameter('0') : 0;
}

struct visitor {
	bc_crypt_mapping_fn *visit;
	void *context;
};

/* dm-crypt's status line is empty, and ours names its engine. */
static int examine(const char *name, void *context)
{
	const struct visitor *visitor = context;
	struct bc_dm_device device;
	char engine[32];
	int err = bc_dm_get_status(name, &device);

	if (!err && !strcmp(device.target, "crypt"))
		visitor->visit(name,
			       sscanf(device.line, "engine=%31s", engine) == 1 ? engine : NULL,
			       visitor->context);
	return err == -ENODEV ? 0 : err; /* closed meanwhile */
}

int bc_crypt_mappings(bc_crypt_mapping_fn *visit, void *context)
{
	return bc_dm_names(examine, &(struct visitor){ visit, context });
}
