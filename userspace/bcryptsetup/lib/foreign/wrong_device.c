// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/foreign/wrong_device.h"

#include <string.h>

#include "base/error.h"
#include "lib/foreign/luks_header.h"
#include "lib/volume/other_content.h"
#include "lib/volume/volume.h"

#define BANDS_AT_EACH_END (2 * BC_MIB)

/* Re-encryption keeps the UUID, so the key decides wherever libcryptsetup is there to check it. */
static bool luks_agrees(struct bc_device *data, const struct bc_signature *signature,
			const struct bc_layout *layout)
{
#ifdef BC_PORTABLE
	(void)data;
	return !strcmp(signature->uuid, layout->uuid);
#else
	struct bc_luks luks;
	bool agrees = !bc_luks_read(&luks, data) && !luks.obstacle[0] &&
		      luks.layout.offset == layout->offset &&
		      !bc_luks_check_key(&luks, &layout->key);

	(void)signature;
	bc_luks_release(&luks);
	return agrees;
#endif
}

/* As with a header that `to-luks` wrote for this very volume, at its present size. */
static bool ours_agrees(const struct bc_device *data, const struct bc_identity *identity,
			const struct bc_layout *layout)
{
	return identity->class == BC_HEADER_VALID && !identity->has_later_band &&
	       !strcmp(identity->uuid, layout->uuid) && layout->offset >= BANDS_AT_EACH_END &&
	       layout->offset + layout->size + BANDS_AT_EACH_END <= ROUND_DOWN(data->size, BC_MIB);
}

static int fail_occupied(const struct bc_device *data, const char *occupant)
{
	return bc_fail(
		-EEXIST,
		"%s %s, which writing with this header or key would destroy; check the "
		"device, and read it with {bcs_export()} or {bcs_open(BCS_READ_ONLY)}, or give "
		"{BCS_FORCE} to write to it",
		data->path, occupant);
}

int bc_foreign_check_writable(struct bc_device *data, const struct bc_layout *layout)
{
	struct bc_signature signature;
	struct bc_identity identity;
	int err = bc_volume_identify(data, &identity) ?: bc_content_at_risk(data, 0, &signature);

	if (err)
		return err;
	if (!identity.first_band_valid && !strcmp(signature.type, "crypto_LUKS"))
		return luks_agrees(data, &signature, layout) ?
			       0 :
			       fail_occupied(data, "holds a different or changed LUKS volume");
	if (identity.class != BC_HEADER_ABSENT)
		return ours_agrees(data, &identity, layout) ?
			       0 :
			       fail_occupied(data, "holds a dm-bcrypt volume");
	err = bc_content_at_risk(data, layout->offset, &signature);
	return !err && signature.type[0] ? fail_occupied(data, bc_content_of(&signature).text) :
					   err;
}
