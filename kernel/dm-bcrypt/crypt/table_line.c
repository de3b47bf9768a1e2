// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * <cipher> <key> <iv_offset> <device> <offset> [<#options> <option>...]
 *
 * This is looser than table.c wherever dm-crypt is. Numbers go through sscanf(), and so wrap, and
 * words after the options are ignored.
 */
#include <linux/slab.h>

#include "crypt.h"

#define MAX_TAG_SIZE 480
#define MAX_OPTIONS (BCRYPT_CRYPT_MINOR < 26 ? 8 : 9)

static const char *const flag_names[BCRYPT_CRYPT_FLAGS] = {
	[BCRYPT_ALLOW_DISCARDS] = "allow_discards",
	[BCRYPT_SAME_CPU_CRYPT] = "same_cpu_crypt",
	[BCRYPT_HIGH_PRIORITY] = BCRYPT_CRYPT_MINOR < 26 ? NULL : "high_priority",
	[BCRYPT_SUBMIT_FROM_CRYPT_CPUS] = "submit_from_crypt_cpus",
	[BCRYPT_NO_READ_WORKQUEUE] = "no_read_workqueue",
	[BCRYPT_NO_WRITE_WORKQUEUE] = "no_write_workqueue",
};

static bool read_number(const char *text, u64 *number)
{
	char more;

	return sscanf(text, "%llu%c", number, &more) == 1;
}

static bool read_option_number(const char *option, const char *prefix, u64 *number)
{
	return strstarts(option, prefix) && read_number(option + strlen(prefix), number);
}

/* These functions return what is wrong, or NULL. */
static char *read_integrity(struct bcrypt_integrity_options *integrity, const char *value)
{
	const char *kind = strchr(value, ':');

	if (sscanf(value, "%u", &integrity->size) != 1 || !integrity->size ||
	    integrity->size > MAX_TAG_SIZE)
		return "integrity has no size from 1 to 480";
	if (!kind || (strcasecmp(kind, ":aead") && strcasecmp(kind, ":none")))
		return "integrity is neither aead nor none";
	integrity->aead |= !strcasecmp(kind, ":aead");
	strscpy(integrity->kind, kind + 1, sizeof(integrity->kind));
	return NULL;
}

static char *set_sector_size(struct bcrypt_target *target, u16 size)
{
	if (!is_power_of_2(size) || size < SECTOR_SIZE || size > SZ_4K)
		return "sector_size is not 512, 1024, 2048 or 4096";
	if (!IS_ALIGNED(target->ti->len, size >> SECTOR_SHIFT))
		return "Target length is not a multiple of the sector size";
	target->cipher.iv.sector_size = size;
	return NULL;
}

static char *read_option(struct bcrypt_crypt *crypt, const char *option)
{
	u64 number;

	for (unsigned int i = 0; i < BCRYPT_CRYPT_FLAGS; i++) {
		if (flag_names[i] && !strcasecmp(option, flag_names[i])) {
			crypt->flags[i] = true;
			return NULL;
		}
	}
	if (!strcasecmp(option, "iv_large_sectors")) {
		crypt->target.cipher.iv.large_sectors = true;
		return NULL;
	}
	if (strstarts(option, "integrity:"))
		return read_integrity(&crypt->integrity, option + strlen("integrity:"));
	if (read_option_number(option, "sector_size:", &number))
		return set_sector_size(&crypt->target, number);
	if (BCRYPT_CRYPT_MINOR >= 28 &&
	    read_option_number(option, "integrity_key_size:", &number)) {
		crypt->integrity.mac_key_size = number;
		return crypt->integrity.mac_key_size ? NULL : "integrity_key_size is zero";
	}
	return "Unknown option";
}

static char *read_options(struct bcrypt_crypt *crypt, unsigned int argc, char **argv)
{
	static const struct dm_arg range = { 0, MAX_OPTIONS, "Option count is not valid" };
	struct dm_arg_set words = { .argc = argc, .argv = argv };
	unsigned int count = 0;
	char *problem = NULL;

	if (argc && dm_read_arg_group(&range, &words, &count, &problem))
		return problem;
	while (count-- && !problem)
		problem = read_option(crypt, dm_shift_arg(&words));
	return problem;
}

static char *read_geometry(struct bcrypt_crypt *crypt, unsigned int argc, char **argv)
{
	struct bcrypt_target *target = &crypt->target;
	char *problem;

	if (argc < BCRYPT_ARG_OPTION_COUNT)
		return "Expected <cipher> <key> <iv_offset> <device> <offset>";
	problem =
		read_options(crypt, argc - BCRYPT_ARG_OPTION_COUNT, argv + BCRYPT_ARG_OPTION_COUNT);
	if (problem)
		return problem;
	if (!read_number(argv[BCRYPT_ARG_IV_OFFSET], &target->iv_offset) ||
	    !IS_ALIGNED(target->iv_offset, target->cipher.iv.sector_size >> SECTOR_SHIFT))
		return "IV offset is not a multiple of the sector size";
	if (!read_number(argv[BCRYPT_ARG_OFFSET], &target->start))
		return "Device offset is not a number";
	return NULL;
}

static int read_cipher(struct bcrypt_crypt *crypt, char *text, const char *key_text)
{
	struct bcrypt_target *target = &crypt->target;
	struct bcrypt_key *key;
	int err = -ENOMEM;

	key = bcrypt_crypt_key_read(key_text, &target->key_reference, &target->ti->error);
	if (IS_ERR(key))
		return PTR_ERR(key);
	target->cipher_text = kstrdup(text, GFP_KERNEL);
	crypt->printed_key = bcrypt_key_alloc(key->size);
	if (target->cipher_text && crypt->printed_key)
		err = bcrypt_spec_make_cipher(crypt, text, key);
	else
		target->ti->error = "Cannot allocate the table line";
	if (!err && !target->key_reference)
		memcpy(crypt->printed_key->bytes, key->bytes, key->size);
	bcrypt_key_free(key);
	return err;
}

int bcrypt_line_read(struct bcrypt_crypt *crypt, unsigned int argc, char **argv)
{
	char *problem = read_geometry(crypt, argc, argv);

	if (problem) {
		crypt->target.ti->error = problem;
		return -EINVAL;
	}
	crypt->target.ti->num_discard_bios = crypt->flags[BCRYPT_ALLOW_DISCARDS];
	return bcrypt_target_open_device(&crypt->target, argv[BCRYPT_ARG_DEVICE]) ?:
		       read_cipher(crypt, argv[BCRYPT_ARG_CIPHER], argv[BCRYPT_ARG_KEY]);
}

/* Uses no lookup table and no branch, whose timing could leak the key. */
static char hex_digit(int nibble)
{
	return '0' + nibble + (nibble + 6) / 16 * ('a' - '0' - 10);
}

void bcrypt_line_print(const struct bcrypt_crypt *crypt, char *result, unsigned int maxlen)
{
	const struct bcrypt_integrity_options *integrity = &crypt->integrity;
	const struct bcrypt_target *target = &crypt->target;
	const struct bcrypt_key *key = crypt->printed_key;
	const struct bcrypt_iv *iv = &target->cipher.iv;
	bool sized = iv->sector_size != SECTOR_SIZE;
	unsigned int count, sz = 0;

	DMEMIT("%s %s", target->cipher_text, target->key_reference ?: key->size ? "" : "-");
	for (unsigned int i = 0; !target->key_reference && i < key->size; i++)
		DMEMIT("%c%c", hex_digit(key->bytes[i] >> 4), hex_digit(key->bytes[i] & 15));
	DMEMIT(" %llu %s %llu", target->iv_offset, target->dev->name, target->start);

	count = !!integrity->size + sized + iv->large_sectors + !!integrity->mac_key_size;
	for (unsigned int i = 0; i < BCRYPT_CRYPT_FLAGS; i++)
		count += crypt->flags[i];
	if (count)
		DMEMIT(" %u", count);
	for (unsigned int i = 0; i < BCRYPT_CRYPT_FLAGS; i++)
		if (crypt->flags[i])
			DMEMIT(" %s", flag_names[i]);
	if (integrity->size)
		DMEMIT(" integrity:%u:%s", integrity->size, integrity->kind);
	if (sized)
		DMEMIT(" sector_size:%u", iv->sector_size);
	if (iv->large_sectors)
		DMEMIT(" iv_large_sectors");
	if (integrity->mac_key_size)
		DMEMIT(" integrity_key_size:%u", integrity->mac_key_size);
}

/* Attestation compares this text, so it has dm-crypt's fields in dm-crypt's order. */
void bcrypt_line_print_for_ima(const struct bcrypt_crypt *crypt, char *result, unsigned int maxlen)
{
	const struct bcrypt_key_layout *key = &crypt->key_layout;
	const struct bcrypt_iv *iv = &crypt->target.cipher.iv;
	unsigned int sz = 0;

	DMEMIT_TARGET_NAME_VERSION(crypt->target.ti->type);
	for (unsigned int i = 0; i < BCRYPT_CRYPT_FLAGS; i++)
		if (flag_names[i])
			DMEMIT(",%s=%c", flag_names[i], crypt->flags[i] ? 'y' : 'n');
	DMEMIT(",iv_large_sectors=%c", iv->large_sectors ? 'y' : 'n');
	if (crypt->integrity.size)
		DMEMIT(",integrity_tag_size=%u,cipher_auth=%s", crypt->integrity.size,
		       crypt->integrity.kind);
	if (iv->sector_size != SECTOR_SIZE)
		DMEMIT(",sector_size=%u", iv->sector_size);
	DMEMIT(",cipher_string=%s,key_size=%u,key_parts=%u,key_extra_size=%u,key_mac_size=%u;",
	       crypt->target.cipher_text, key->size, key->parts, key->extra_size, key->mac_size);
}
