// SPDX-License-Identifier: GPL-2.0-or-later
/* Good, stale or damaged: "The health of the bands" in format-spec/reading.md. */
#include "lib/volume/internal.h"

bool bc_volume_is_good(const struct bc_volume *volume, const struct bc_band *band)
{
	return band && band->whole && volume->reference &&
	       bc_header_same(band->bytes, volume->reference->bytes);
}

static const char *damage(const struct bc_volume *volume, const struct bc_band *band)
{
	static const char *const by_class[] = {
		[BC_HEADER_ABSENT] = "its header is missing",
		[BC_HEADER_DAMAGED] = "its header fails the checksum",
		[BC_HEADER_INVALID] = "its header is invalid",
		[BC_HEADER_UNSUPPORTED] = "its header has an unknown feature",
		[BC_HEADER_NEWER] = "its header is of an unknown version",
	};

	if (!band)
		return by_class[BC_HEADER_ABSENT];
	if (band->unreadable)
		return band->offset + BC_BAND_USED > volume->device->size ?
			       "it lies past the end of the device" :
			       "it cannot all be read";
	if (band->class != BC_HEADER_VALID)
		return by_class[band->class];
	if (!band->ours)
		return "it belongs to another volume";
	if (volume->keys && !band->authentic && band->header.state == BC_STATE_LIVE)
		return bc_headers_share_a_lock(&band->header, &volume->header) ?
			       "its header was changed without a key" :
			       "it has another master key, as from before a re-encryption";
	if (volume->keys && !band->authentic && !bc_volume_partly_erased(volume))
		return "it is forged, or left from an erase or destroy that the others missed";
	return band->whole ? NULL : "a lock sector fails its digest";
}

static const char *difference(const struct bc_volume *volume, const struct bc_band *band)
{
	bool live = band->header.state == BC_STATE_LIVE;

	if (bc_volume_partly_erased(volume) && live != (volume->header.state == BC_STATE_LIVE))
		return live ? "it missed an erase or destroy, and still holds keys" :
			      "it holds a later erase or destroy";
	return band->header.sequence < volume->header.sequence ? "it missed a change" :
								 "it holds a different change";
}

enum bc_health bc_volume_health(const struct bc_volume *volume, unsigned int index,
				const char **why)
{
	const struct bc_band *band =
		bc_volume_band_at(volume, bc_band_offset(&volume->header, index));
	const char *problem = damage(volume, band);
	enum bc_health health = problem ? BC_BAND_DAMAGED : BC_BAND_GOOD;

	if (index < bc_first_band(&volume->header)) {
		health = BC_BAND_UNUSED;
		problem = NULL;
	} else if (!problem && !bc_volume_is_good(volume, band)) {
		health = BC_BAND_STALE;
		problem = difference(volume, band);
	}
	if (why)
		*why = problem;
	return health;
}

unsigned int bc_volume_count_bands(const struct bc_volume *volume, enum bc_health health)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < BC_BANDS; i++)
		count += bc_volume_health(volume, i, NULL) == health;
	return count;
}

unsigned int bc_volume_count_bad_bands(const struct bc_volume *volume)
{
	return bc_volume_count_bands(volume, BC_BAND_STALE) +
	       bc_volume_count_bands(volume, BC_BAND_DAMAGED);
}

const char *bc_health_name(enum bc_health health)
{
	static const char *const names[] = { "good", "stale", "damaged", "unused" };

	return names[health];
}
