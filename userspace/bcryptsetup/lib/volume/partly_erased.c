// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * An old band beside those of an erase or a destroy: step 2 of format-spec/reading.md. Nothing can
 * authenticate the newer bands, so they count by their number, and one forgery is outvoted.
 */
#include "lib/volume/internal.h"

const char *bc_volume_partly_erased(const struct bc_volume *volume)
{
	unsigned int live = 0, ended = 0;
	bool destroyed = false;
	uint64_t newest = 0;

	bc_for_each_band(band, volume) {
		if (bc_band_has_keys(band) && band->header.state == BC_STATE_LIVE) {
			live++;
			newest = MAX(newest, band->header.sequence);
		}
	}
	bc_for_each_band(band, volume) {
		if (bc_band_counts(band) && band->header.state != BC_STATE_LIVE &&
		    band->header.sequence >= newest) {
			ended++;
			destroyed |= band->header.state == BC_STATE_DESTROYED;
		}
	}
	if (!live || ended < live)
		return NULL;
	return destroyed ? "destroyed" : "erased";
}

int bc_volume_check_no_remnant(const struct bc_volume *volume)
{
	const char *ended = bc_volume_partly_erased(volume);

	if (!ended)
		return 0;
	return bc_fail_as(BCS_PARTLY_ERASED,
			  "%s was %s, but an older band still holds keys; finish with "
			  "{bcs_erase()}, or use those keys with {bcs_export(BCS_FORCE)} or "
			  "{bcs_repair(BCS_FORCE)}",
			  volume->device->path, ended);
}

int bc_volume_check_not_ended(const struct bc_volume *volume)
{
	return volume->access.force || volume->access.ending ? 0 :
							       bc_volume_check_no_remnant(volume);
}
