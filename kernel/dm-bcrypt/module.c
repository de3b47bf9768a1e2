// SPDX-License-Identifier: GPL-2.0-or-later
/* Loading and unloading, and the parameter by which the module takes dm-crypt's name too. */
#include <linux/module.h>

#include "crypt/crypt.h"

/* Under kernel_param_lock(). A parameter can be set before the module's init and after its exit. */
static bool running;
static bool has_crypt_name;

/*
 * A table pins the module, not the target's registration. So "crypt" can be unregistered while
 * mappings use it: they stay on this module until they are reloaded.
 */
static int hold_crypt_name(bool hold)
{
	if (!hold) {
		dm_unregister_target(&bcrypt_crypt_type);
		return 0;
	}
	if (dm_register_target(&bcrypt_crypt_type)) {
		DMWARN("dm-crypt already has the name \"crypt\"; unload it, then write 1 to /sys/module/dm_bcrypt/parameters/crypt");
		return -EBUSY;
	}
	DMINFO("serving dm-crypt's tables too");
	return 0;
}

static int set_crypt(const char *text, const struct kernel_param *parameter)
{
	bool wanted;
	int err = kstrtobool(text ?: "1", &wanted);

	if (!err && running && wanted != has_crypt_name)
		err = hold_crypt_name(wanted);
	if (!err)
		has_crypt_name = wanted;
	return err;
}

/* Reads Y only while the name is really registered, since the modprobe rule relies on that. */
static int get_crypt(char *buffer, const struct kernel_param *parameter)
{
	return sysfs_emit(buffer, "%c\n", running && has_crypt_name ? 'Y' : 'N');
}

static const struct kernel_param_ops crypt_ops = {
	.flags = KERNEL_PARAM_OPS_FL_NOARG,
	.set = set_crypt,
	.get = get_crypt,
};
module_param_cb(crypt, &crypt_ops, NULL, 0644);
MODULE_PARM_DESC(crypt, "Serve dm-crypt's target \"crypt\" too (default: no)");

static int __init bcrypt_init(void)
{
	int err = bcrypt_batch_choose_engine() ?: dm_register_target(&bcrypt_target_type);

	if (err)
		return err;
	kernel_param_lock(THIS_MODULE);
	running = true;
	/* Our own volumes need the module even if that name is taken. */
	has_crypt_name = has_crypt_name && !hold_crypt_name(true);
	kernel_param_unlock(THIS_MODULE);
	return 0;
}

static void __exit bcrypt_exit(void)
{
	kernel_param_lock(THIS_MODULE);
	running = false;
	if (has_crypt_name)
		hold_crypt_name(false);
	kernel_param_unlock(THIS_MODULE);
	dm_unregister_target(&bcrypt_target_type);
}

module_init(bcrypt_init);
module_exit(bcrypt_exit);

MODULE_DESCRIPTION(DM_NAME " target for block encryption with AES over many sectors at once");
MODULE_LICENSE("GPL");
