// SPDX-License-Identifier: GPL-2.0-or-later
/* <cipher> <key> <iv_offset> <device> <offset> [<#options> <option>...] */
#include <linux/blkdev.h>
#include <linux/slab.h>

#include "target.h"

/* dm-crypt's scheduling options. */
static const char *const ignored_options[] = {
	"same_cpu_crypt",     "submit_from_crypt_cpus", "no_read_workqueue",
	"no_write_workqueue", "high_priority",
};

/* What follows "@name:" in @option, or NULL. Options ignore case, as dm-crypt's do. */
static const char *value_of(const char *option, const char *name)
{
	size_t length = strlen(name);

	return !strncasecmp(option, name, length) && option[length] == ':' ? option + length + 1 :
									     NULL;
}

static bool read_seconds(const char *text, u32 *seconds)
{
	return !kstrtou32(text, 10, seconds) && *seconds;
}

static bool read_sector_size(const char *text, unsigned int *size)
{
	return !kstrtouint(text, 10, size) && is_power_of_2(*size) && *size >= SECTOR_SIZE &&
	       *size <= SZ_4K;
}

/* These functions return what is wrong, or NULL. */
static char *read_option(struct bcrypt_target *target, const char *option)
{
	struct bcrypt_key_state *state = &target->key_state;
	const char *value;

	if (!strcasecmp(option, "allow_discards")) {
		target->ti->num_discard_bios = 1;
		return NULL;
	}
	if (!strcasecmp(option, "iv_large_sectors")) {
		target->cipher.iv.large_sectors = true;
		return NULL;
	}
	value = value_of(option, "sector_size");
	if (value)
		return read_sector_size(value, &target->cipher.iv.sector_size) ?
			       NULL :
			       "sector_size is not 512, 1024, 2048 or 4096";
	value = value_of(option, "key_timeout");
	if (value)
		return read_seconds(value, &state->key_timeout) ?
			       NULL :
			       "key_timeout is not a positive number of seconds";
	value = value_of(option, "idle_timeout");
	if (value)
		return read_seconds(value, &state->idle_timeout) ?
			       NULL :
			       "idle_timeout is not a positive number of seconds";
	value = value_of(option, "max_sleep");
	if (value)
		return read_seconds(value, &state->max_sleep) ?
			       NULL :
			       "max_sleep is not a positive number of seconds";
	value = value_of(option, "on_timeout");
	if (value) {
		state->fail_when_locked = !strcasecmp(value, "fail");
		return state->fail_when_locked || !strcasecmp(value, "sleep") ?
			       NULL :
			       "on_timeout is neither sleep nor fail";
	}
	if (value_of(option, "integrity"))
		return "Authenticated modes are not supported; use dm-crypt";
	for (unsigned int i = 0; i < ARRAY_SIZE(ignored_options); i++)
		if (!strcasecmp(option, ignored_options[i]))
			return NULL;
	return "Unknown option";
}

static char *read_options(struct bcrypt_target *target, unsigned int argc, char **argv)
{
	unsigned int count;

	if (!argc)
		return NULL;
	if (kstrtouint(argv[0], 10, &count) || count != argc - 1)
		return "Option count does not match the options that follow";
	for (unsigned int i = 1; i < argc; i++) {
		char *problem = read_option(target, argv[i]);

		if (problem)
			return problem;
	}
	if (target->key_state.max_sleep && target->key_state.fail_when_locked)
		return "max_sleep needs on_timeout:sleep";
	return NULL;
}

static char *read_geometry(struct bcrypt_target *target, unsigned int argc, char **argv)
{
	char *problem = read_options(target, argc - BCRYPT_ARG_OPTION_COUNT,
				     argv + BCRYPT_ARG_OPTION_COUNT);
	unsigned int unit = target->cipher.iv.sector_size >> SECTOR_SHIFT;

	if (problem)
		return problem;
	if (kstrtou64(argv[BCRYPT_ARG_IV_OFFSET], 10, &target->iv_offset))
		return "IV offset is not a number";
	if (kstrtou64(argv[BCRYPT_ARG_OFFSET], 10, &target->start))
		return "Device offset is not a number";
	if (target->start + target->ti->len < target->start)
		return "Device offset is too large";
	if (!IS_ALIGNED(target->iv_offset, unit))
		return "IV offset is not a multiple of the sector size";
	if (!IS_ALIGNED(target->start, unit))
		return "Device offset is not a multiple of the sector size";
	if (!IS_ALIGNED(target->ti->begin, unit))
		return "Target start is not a multiple of the sector size";
	if (!IS_ALIGNED(target->ti->len, unit))
		return "Target length is not a multiple of the sector size";
	return NULL;
}

static int open_device(struct bcrypt_target *target, const char *path)
{
	int err = bcrypt_target_open_device(target, path);

	if (!err && bdev_is_zoned(target->dev->bdev)) {
		target->ti->error = "Zoned devices are not supported; use dm-crypt";
		return -EINVAL;
	}
	return err;
}

static int read_with_key(struct bcrypt_target *target, unsigned int argc, char **argv,
			 const struct bcrypt_key *key)
{
	char *problem = read_geometry(target, argc, argv);
	bool from_keyring = argv[BCRYPT_ARG_KEY][0] == ':';
	struct dm_target *ti = target->ti;
	int err;

	if (problem) {
		ti->error = problem;
		return -EINVAL;
	}
	target->cipher_text = kstrdup(argv[BCRYPT_ARG_CIPHER], GFP_KERNEL);
	if (from_keyring)
		target->key_reference = kstrdup(argv[BCRYPT_ARG_KEY], GFP_KERNEL);
	if (!target->cipher_text || (from_keyring && !target->key_reference)) {
		ti->error = "Cannot allocate the table line";
		return -ENOMEM;
	}

	err = bcrypt_cipher_init(&target->cipher, argv[BCRYPT_ARG_CIPHER], key->size, &ti->error);
	if (err)
		return err;
	err = bcrypt_cipher_set_key(&target->cipher, key);
	if (err) {
		ti->error = "Cipher does not take this key; check its size";
		return err;
	}
	bcrypt_fingerprint_init(&target->fingerprint, key);
	return open_device(target, argv[BCRYPT_ARG_DEVICE]);
}

int bcrypt_table_read(struct bcrypt_target *target, unsigned int argc, char **argv)
{
	struct bcrypt_key *key;
	int err;

	if (argc < BCRYPT_ARG_OPTION_COUNT) {
		target->ti->error = "Expected <cipher> <key> <iv_offset> <device> <offset>";
		return -EINVAL;
	}
	key = bcrypt_key_read(argv[BCRYPT_ARG_KEY], &target->ti->error);
	if (IS_ERR(key))
		return PTR_ERR(key);
	err = read_with_key(target, argc, argv, key);
	bcrypt_key_free(key);
	return err;
}

void bcrypt_table_print(const struct bcrypt_target *target, char *result, unsigned int maxlen)
{
	const struct bcrypt_key_state *state = &target->key_state;
	const struct bcrypt_iv *iv = &target->cipher.iv;
	bool discards = target->ti->num_discard_bios;
	bool sized = iv->sector_size != SECTOR_SIZE;
	unsigned int count, sz = 0;

	DMEMIT("%s ", target->cipher_text);
	if (target->key_reference)
		DMEMIT("%s", target->key_reference);
	else if (target->cipher.key_size)
		DMEMIT(":%u:" BCRYPT_HIDDEN_KEY_TYPE ":-", target->cipher.key_size);
	else
		DMEMIT("-");
	DMEMIT(" %llu %s %llu", target->iv_offset, target->dev->name, target->start);

	count = discards + sized + iv->large_sectors + !!state->key_timeout +
		!!state->idle_timeout + state->fail_when_locked + !!state->max_sleep;
	if (count)
		DMEMIT(" %u", count);
	if (discards)
		DMEMIT(" allow_discards");
	if (sized)
		DMEMIT(" sector_size:%u", iv->sector_size);
	if (iv->large_sectors)
		DMEMIT(" iv_large_sectors");
	if (state->key_timeout)
		DMEMIT(" key_timeout:%u", state->key_timeout);
	if (state->idle_timeout)
		DMEMIT(" idle_timeout:%u", state->idle_timeout);
	if (state->fail_when_locked)
		DMEMIT(" on_timeout:fail");
	if (state->max_sleep)
		DMEMIT(" max_sleep:%u", state->max_sleep);
}
