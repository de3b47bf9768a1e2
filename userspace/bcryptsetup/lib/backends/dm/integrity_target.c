// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/backends/dm/integrity_target.h"

#include <endian.h>

#include <libcryptsetup.h>

#include "base/error.h"
#include "lib/backends/dm/serial.h"
#include "lib/device/device.h"

#define KERNEL_ALGORITHM "hmac(sha256)"
#define SUPERBLOCK_FLAGS_AT 24
#define SUPERBLOCK_FLAGS 0x19 /* journal MAC, fixed padding, fixed HMAC */

static void drop_log(int level, const char *message, void *context)
{
	(void)level, (void)message, (void)context;
}

/* The kernel formats an area only if its superblock is all zero, which libcryptsetup sees to. */
static int format(struct crypt_device *crypt, struct crypt_params_integrity *params)
{
	if (BC_SERIAL(crypt_format(crypt, CRYPT_INTEGRITY, NULL, NULL, NULL, NULL, 0, params)))
		return bc_fail(-EIO, "dm-integrity cannot format the volume; is it too small?");
	return 0;
}

/*
 * The kernel checks the superblock's MAC only if the superblock says that it has one. Other flags
 * would make it compute fresh tags for whatever is on the disk, or a shorter tag could be guessed.
 */
static int load(struct crypt_device *crypt, const char *area, struct crypt_params_integrity *params)
{
	struct crypt_params_integrity found = { 0 }, wanted = *params;
	struct bc_device *device;
	uint32_t flags = 0;
	int err = bc_device_open(&device, area, BC_DEVICE_READ);

	if (!err)
		err = bc_device_read(device, &flags, sizeof(flags), SUPERBLOCK_FLAGS_AT);
	bc_device_close(device);
	if (err)
		return err;
	if (le32toh(flags) != SUPERBLOCK_FLAGS ||
	    BC_SERIAL(crypt_load(crypt, CRYPT_INTEGRITY, params)) ||
	    crypt_get_integrity_info(crypt, &found) || found.tag_size != wanted.tag_size ||
	    found.sector_size != wanted.sector_size)
		return bc_fail(-EBADMSG, "the volume's dm-integrity superblock is damaged or was "
					 "changed; restore the device from a backup");
	return 0;
}

int bc_integrity_target_create(const char *name, const char *area, const struct bc_layout *layout,
			       enum bc_integrity_use use)
{
	const struct bc_secret *key = &layout->integrity.key;
	struct crypt_params_integrity params = {
		.tag_size = BC_INTEGRITY_TAG_SIZE,
		.sector_size = layout->sector_size,
		.integrity = KERNEL_ALGORITHM,
		.integrity_key_size = key->size,
		.journal_integrity = KERNEL_ALGORITHM,
		.journal_integrity_key = (const char *)layout->integrity.journal_key.data,
		.journal_integrity_key_size = layout->integrity.journal_key.size,
	};
	uint32_t flags = CRYPT_ACTIVATE_PRIVATE |
			 (use == BC_INTEGRITY_TO_READ ? CRYPT_ACTIVATE_READONLY : 0) |
			 (use == BC_INTEGRITY_TO_FORMAT ? CRYPT_ACTIVATE_NO_JOURNAL : 0);
	struct crypt_device *crypt;
	int err;

	if (BC_SERIAL(crypt_init(&crypt, area)))
		return bc_fail(-EIO, "libcryptsetup cannot use %s", area);
	crypt_set_log_callback(crypt, drop_log, NULL);
	err = use == BC_INTEGRITY_TO_FORMAT ? format(crypt, &params) : load(crypt, area, &params);
	if (!err && BC_SERIAL(crypt_activate_by_volume_key(crypt, name, (const char *)key->data,
							   key->size, flags)))
		err = bc_fail(-EBADMSG, "dm-integrity refuses the volume, so it is damaged or was "
					"changed; dmesg says more");
	bc_serial_begin();
	crypt_free(crypt);
	bc_serial_end();
	return err;
}
