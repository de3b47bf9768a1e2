// SPDX-License-Identifier: GPL-2.0-or-later
/* For udev: what blkid would say of a volume if it knew the format. Takes no lock. */
#include <stdio.h>
#include <stdlib.h>

#include <blkid.h>

#include "base/error.h"
#include "base/text.h"
#include "lib/device/signature.h"
#include "lib/volume/volume.h"

static void print_text(const char *key, const char *text)
{
	char encoded[4 * BC_LABEL_MAX + 8], safe[sizeof(encoded)];

	if (*text && !blkid_safe_string(text, safe, sizeof(safe)) &&
	    !blkid_encode_string(text, encoded, sizeof(encoded)))
		printf("%s=%s\n%s_ENC=%s\n", key, safe, key, encoded);
}

static void print_identity(const struct bc_identity *identity)
{
	puts("ID_FS_TYPE=crypto_bcrypt\nID_FS_USAGE=crypto");
	/* A backup must not take the volume's links from it. */
	if (identity->class != BC_HEADER_VALID || identity->backup)
		return;
	puts("ID_FS_VERSION=1");
	print_text("ID_FS_UUID", identity->uuid);
	print_text("ID_FS_LABEL", identity->label);
}

/* 1 if it is ours. */
static int identify(struct bc_device *device, struct bc_identity *identity)
{
	struct bc_signature signature;
	int err = bc_volume_identify(device, identity);

	if (err || identity->class == BC_HEADER_ABSENT)
		return err;
	if (identity->first_band_valid)
		return 1;
	/* The rule has asked udev's blkid, but that is silent on a device with two signatures. */
	return bc_signature_find(device, &signature) ?: !signature.type[0];
}

int main(int argc, char **argv)
{
	struct bc_device *device = NULL;
	struct bc_identity identity = { 0 };
	int result = argc == 2 ? bc_device_open(&device, argv[1], BC_DEVICE_READ) :
				 bc_fail(-EINVAL, "usage: bcrypt_id DEVICE");

	if (!result)
		result = identify(device, &identity);
	bc_device_close(device);
	if (result > 0)
		print_identity(&identity);
	if (result < 0)
		fprintf(stderr, "bcrypt_id: %s\n", bc_error_message());
	return result > 0 && !fflush(stdout) ? EXIT_SUCCESS : EXIT_FAILURE;
}
