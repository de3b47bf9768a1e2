// SPDX-License-Identifier: GPL-2.0-or-later
/* The methods in which the name "crypt" differs from ours. crypt.h has a map of this folder. */
#include <linux/module.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "crypt.h"

static void crypt_free(struct bcrypt_crypt *crypt)
{
	bcrypt_target_destroy(&crypt->target);
	bcrypt_key_free(crypt->printed_key);
	mutex_destroy(&crypt->mutex);
	kfree_sensitive(crypt);
}

static int crypt_ctr(struct dm_target *ti, unsigned int argc, char **argv)
{
	struct bcrypt_crypt *crypt = kzalloc(sizeof(*crypt), GFP_KERNEL);
	int err = -ENOMEM;

	if (crypt) {
		bcrypt_target_init(&crypt->target, ti);
		mutex_init(&crypt->mutex);
		err = bcrypt_line_read(crypt, argc, argv) ?: bcrypt_tags_init(crypt);
	} else {
		ti->error = "Cannot allocate the target";
	}
	if (argc > BCRYPT_ARG_KEY)
		bcrypt_key_hide(argv[BCRYPT_ARG_KEY]);
	if (!err) {
		bcrypt_zoned_init(crypt);
		err = bcrypt_target_start(&crypt->target);
	}
	if (err && crypt)
		crypt_free(crypt);
	bcrypt_audit_table(ti, "ctr", err ? ti->error : NULL);
	return err;
}

static void crypt_dtr(struct dm_target *ti)
{
	crypt_free(bcrypt_crypt_of(ti));
	bcrypt_audit_table(ti, "dtr", NULL);
}

static void set_suspended(struct bcrypt_crypt *crypt, bool suspended)
{
	mutex_lock(&crypt->mutex);
	crypt->suspended = suspended;
	mutex_unlock(&crypt->mutex);
}

static void crypt_postsuspend(struct dm_target *ti)
{
	bcrypt_target_postsuspend(ti);
	set_suspended(bcrypt_crypt_of(ti), true);
}

/* If a wipe slips in after this, requests are held until "key set". */
static int crypt_preresume(struct dm_target *ti)
{
	if (!READ_ONCE(bcrypt_crypt_of(ti)->target.key_state.locked))
		return 0;
	DMERR("%s: cannot resume before the key is set", dm_table_device_name(ti->table));
	return -EAGAIN;
}

static void crypt_resume(struct dm_target *ti)
{
	set_suspended(bcrypt_crypt_of(ti), false);
}

static void crypt_status(struct dm_target *ti, status_type_t type, unsigned int flags, char *result,
			 unsigned int maxlen)
{
	struct bcrypt_crypt *crypt = bcrypt_crypt_of(ti);

	switch (type) {
	case STATUSTYPE_INFO:
		bcrypt_target_print_status(&crypt->target, result, maxlen);
		break;
	case STATUSTYPE_TABLE:
		mutex_lock(&crypt->mutex);
		bcrypt_line_print(crypt, result, maxlen);
		mutex_unlock(&crypt->mutex);
		break;
	case STATUSTYPE_IMA:
		bcrypt_line_print_for_ima(crypt, result, maxlen);
		break;
	}
}

static int wipe_key(struct bcrypt_crypt *crypt)
{
	memzero_explicit(crypt->printed_key->bytes, crypt->printed_key->size);
	kfree(crypt->target.key_reference);
	crypt->target.key_reference = NULL;
	return bcrypt_key_state_wipe(&crypt->target);
}

/* Unlike under our own name, any key of the same size is accepted. */
static int set_key(struct bcrypt_crypt *crypt, const char *text, char **error)
{
	struct bcrypt_key *key;
	char *reference;
	int err;

	if (bcrypt_crypt_key_size(text) != (int)crypt->printed_key->size) {
		*error = "Key does not have the size of the table's";
		return -EINVAL;
	}
	key = bcrypt_crypt_key_read(text, &reference, error);
	/* As with dm-crypt, a bad keyring reference keeps the old key, and bad hex wipes it. */
	if (IS_ERR(key) && text[0] == ':')
		return PTR_ERR(key);
	/* What a failed wipe leaves in the driver is replaced by the next key. */
	if (!crypt->target.key_state.locked)
		wipe_key(crypt);
	if (IS_ERR(key))
		return PTR_ERR(key);
	*error = "Cipher does not take the key";
	err = bcrypt_target_set_key(&crypt->target, key);
	if (!err && reference)
		swap(crypt->target.key_reference, reference);
	else if (!err)
		memcpy(crypt->printed_key->bytes, key->bytes, key->size);
	kfree(reference);
	bcrypt_key_free(key);
	return err;
}

static int crypt_message(struct dm_target *ti, unsigned int argc, char **argv, char *result,
			 unsigned int maxlen)
{
	char *error = "the messages are \"key wipe\" and \"key set <key>\", to a suspended device";
	unsigned int flags = memalloc_noio_save(); /* as in bcrypt_target.c */
	struct bcrypt_crypt *crypt = bcrypt_crypt_of(ti);
	int err = -EINVAL;

	mutex_lock(&crypt->mutex);
	if ((crypt->suspended || crypt->target.key_state.locked) && argc >= 2 &&
	    !strcasecmp(argv[0], "key")) {
		if (argc == 2 && !strcasecmp(argv[1], "wipe")) {
			error = "Cipher does not take a random key in place of the real one";
			err = wipe_key(crypt);
		} else if (argc == 3 && !strcasecmp(argv[1], "set")) {
			err = set_key(crypt, argv[2], &error);
		}
	}
	mutex_unlock(&crypt->mutex);
	if (err)
		DMWARN("%s: %s", dm_table_device_name(ti->table), error);
	for (unsigned int i = 2; i < argc; i++)
		bcrypt_key_hide(argv[i]);
	memalloc_noio_restore(flags);
	return err;
}

static void crypt_io_hints(struct dm_target *ti, struct queue_limits *limits)
{
	bcrypt_target_io_hints(ti, limits);
	bcrypt_zoned_limit(ti->private, limits);
}

struct target_type bcrypt_crypt_type = {
	.name = "crypt",
	.version = { 1, BCRYPT_CRYPT_MINOR, 0 },
	.features = DM_TARGET_ZONED_HM | DM_TARGET_ATOMIC_WRITES,
	.module = THIS_MODULE,
	.ctr = crypt_ctr,
	.dtr = crypt_dtr,
	.map = bcrypt_target_map,
	.presuspend = bcrypt_target_presuspend,
	.postsuspend = crypt_postsuspend,
	.preresume = crypt_preresume,
	.resume = crypt_resume,
	.status = crypt_status,
	.message = crypt_message,
	.iterate_devices = bcrypt_target_iterate_devices,
	.io_hints = crypt_io_hints,
	.report_zones = bcrypt_zoned_report,
};
