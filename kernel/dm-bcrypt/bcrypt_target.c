// SPDX-License-Identifier: GPL-2.0-or-later
/* The target under its own name, "bcrypt". */
#include <linux/backing-dev.h>
#include <linux/module.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "compat.h"
#include "target.h"

static void bcrypt_dtr(struct dm_target *ti)
{
	bcrypt_target_destroy(ti->private);
	kfree_sensitive(ti->private);
}

static int bcrypt_ctr(struct dm_target *ti, unsigned int argc, char **argv)
{
	struct bcrypt_target *target = kzalloc(sizeof(*target), GFP_KERNEL);
	int err;

	if (target) {
		bcrypt_target_init(target, ti);
		err = bcrypt_table_read(target, argc, argv);
	}
	if (argc > BCRYPT_ARG_KEY)
		bcrypt_key_hide(argv[BCRYPT_ARG_KEY]);
	if (!target) {
		ti->error = "Cannot allocate the target";
		return -ENOMEM;
	}
	if (!err)
		err = bcrypt_target_start(target);
	if (err)
		bcrypt_dtr(ti);
	return err;
}

/*
 * Writers that wait for the key could use up the machine's dirty pages, and so stall every other
 * disk. With this flag, the device's max_ratio limits them. Linux 6.1 has no sysfs file for it.
 */
static void bcrypt_resume(struct dm_target *ti)
{
	const struct bcrypt_key_state *state = &((struct bcrypt_target *)ti->private)->key_state;

	if ((state->key_timeout || state->idle_timeout) && !state->fail_when_locked)
		dm_disk(dm_table_get_md(ti->table))->bdi->capabilities |= BDI_CAP_STRICTLIMIT;
}

static void bcrypt_status(struct dm_target *ti, status_type_t type, unsigned int flags,
			  char *result, unsigned int maxlen)
{
	const struct bcrypt_target *target = ti->private;
	unsigned int sz = 0;

	switch (type) {
	case STATUSTYPE_INFO:
		bcrypt_target_print_status(target, result, maxlen);
		break;
	case STATUSTYPE_TABLE:
		bcrypt_table_print(target, result, maxlen);
		break;
	case STATUSTYPE_IMA:
		DMEMIT_TARGET_NAME_VERSION(ti->type);
		DMEMIT(",cipher_string=%s,key_size=%u,sector_size=%u,allow_discards=%c;",
		       target->cipher_text, target->cipher.key_size, target->cipher.iv.sector_size,
		       ti->num_discard_bios ? 'y' : 'n');
		break;
	}
}

static int set_key(struct bcrypt_target *target, const char *text)
{
	char *error = "Key is not the one that this table was loaded with";
	struct bcrypt_key *key = bcrypt_key_read(text, &error);
	int err = PTR_ERR_OR_ZERO(key);

	if (!err) {
		err = bcrypt_fingerprint_matches(&target->fingerprint, key) ?
			      bcrypt_target_set_key(target, key) :
			      -EKEYREJECTED;
		bcrypt_key_free(key);
		if (err != -EKEYREJECTED)
			error = "Cipher does not take the key";
	}
	if (err)
		DMWARN("%s: key set: %s", dm_table_device_name(target->ti->table), error);
	return err;
}

static int bcrypt_message(struct dm_target *ti, unsigned int argc, char **argv, char *result,
			  unsigned int maxlen)
{
	/* Reclaim must not wait for writes that only this message can let through. */
	unsigned int flags = memalloc_noio_save();
	bool about_key = argc >= 2 && !strcasecmp(argv[0], "key");
	int err = -EINVAL;

	if (about_key && argc == 2 && !strcasecmp(argv[1], "wipe"))
		err = bcrypt_key_state_wipe(ti->private);
	else if (about_key && argc == 3 && !strcasecmp(argv[1], "set"))
		err = set_key(ti->private, argv[2]);
	else
		DMWARN("%s: the messages are \"key wipe\" and \"key set <key>\"",
		       dm_table_device_name(ti->table));
	for (unsigned int i = 2; i < argc; i++)
		bcrypt_key_hide(argv[i]);
	memalloc_noio_restore(flags);
	return err;
}

struct target_type bcrypt_target_type = {
	.name = "bcrypt",
	.version = { 1, 0, 0 },
	.features = DM_TARGET_ATOMIC_WRITES,
	.module = THIS_MODULE,
	.ctr = bcrypt_ctr,
	.dtr = bcrypt_dtr,
	.map = bcrypt_target_map,
	.presuspend = bcrypt_target_presuspend,
	.postsuspend = bcrypt_target_postsuspend,
	.resume = bcrypt_resume,
	.status = bcrypt_status,
	.message = bcrypt_message,
	.iterate_devices = bcrypt_target_iterate_devices,
	.io_hints = bcrypt_target_io_hints,
};
