// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/foreign/detect_luks.h"

#include <string.h>

#include "lib/device/signature.h"
#include "lib/volume/volume.h"

bool bc_foreign_is_luks(struct bc_device *device)
{
	struct bc_signature signature;
	struct bc_identity identity;

	if (bc_signature_find(device, &signature) || strcmp(signature.type, "crypto_LUKS") != 0)
		return false;
	/* The spare header of an earlier LUKS2 volume can survive in our data area. */
	return bc_volume_identify(device, &identity) || !identity.first_band_valid;
}
