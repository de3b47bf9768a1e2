// SPDX-License-Identifier: GPL-2.0-or-later
/* "Rules" in format-spec/header.md. Sizes are bounded before they are added, so none wraps. */
#include "lib/codec/bytes.h"
#include "lib/codec/conversion.h"

static uint64_t band_offset(uint64_t volume_size, unsigned int band)
{
	return band < 2 ? band * BC_BAND_SIZE : volume_size - (BC_BANDS - band) * BC_BAND_SIZE;
}

static bool is_band_offset(uint64_t volume_size, uint64_t offset)
{
	for (unsigned int band = 0; band < BC_BANDS; band++)
		if (band_offset(volume_size, band) == offset)
			return true;
	return false;
}

static uint64_t span(const struct bc_header *header)
{
	return header->backup ? BC_HEADER_FILE_SIZE : header->volume_size;
}

uint64_t bc_band_offset(const struct bc_header *header, unsigned int band)
{
	return band_offset(span(header), band);
}

bool bc_is_band_offset(const struct bc_header *header, uint64_t offset)
{
	return is_band_offset(span(header), offset);
}

uint64_t bc_data_end(const struct bc_header *header)
{
	return header->data_offset + header->data_size;
}

bool bc_is_sector_size(uint32_t size)
{
	return size >= 512 && size <= 4096 && !(size & (size - 1));
}

bool bc_header_is_keyless(const struct bc_header *header)
{
	return header->kind == BC_KIND_SWAP || header->state == BC_STATE_ERASED;
}

bool bc_header_is_relaxed(const struct bc_header *header)
{
	return header->compatible & ~BC_COMPATIBLE_KNOWN || header->read_only;
}

const char *bc_profile_check(const struct bc_profile *profile)
{
	switch (profile->algorithm) {
	case BC_KDF_NONE:
		return bc_all_zero(profile, sizeof(*profile)) ?
			       NULL :
			       "an unused KDF profile is not blank";
	case BC_KDF_PBKDF2:
		if (profile->iterations < BC_PBKDF2_ITERATIONS_MIN ||
		    profile->iterations > BC_KDF_WORK_MAX)
			return "the KDF cost is out of bounds (PBKDF2 takes 1000 to 134217728 iterations)";
		return profile->memory_kib || profile->lanes ? "PBKDF2 takes no memory or lanes" :
							       NULL;
	case BC_KDF_ARGON2ID:
		if (!profile->lanes || profile->lanes > BC_ARGON2_LANES_MAX)
			return "the KDF cost is out of bounds (Argon2id takes 1 to 16 lanes)";
		if (profile->memory_kib < 8 * profile->lanes ||
		    profile->memory_kib > BC_ARGON2_MEMORY_MAX)
			return "the KDF cost is out of bounds (Argon2id takes 8 KiB a lane to 4 GiB)";
		if (!profile->iterations ||
		    (uint64_t)profile->iterations * profile->memory_kib > BC_KDF_WORK_MAX)
			return "the KDF cost is out of bounds (Argon2id passes over at most 128 GiB)";
		return NULL;
	default:
		return "unknown KDF";
	}
}

static bool is_volume_size(uint64_t size)
{
	return size % BC_BAND_SIZE == 0 && size >= BC_VOLUME_SIZE_MIN && size <= BC_VOLUME_SIZE_MAX;
}

static const char *check_values(const struct bc_header *header)
{
	if (header->kind < BC_KIND_ATTACHED || header->kind > BC_KIND_SWAP)
		return "unknown kind";
	if (header->state < BC_STATE_LIVE || header->state > BC_STATE_DESTROYED)
		return "unknown state";
	if (header->integrity > BC_INTEGRITY_HMAC_SHA256)
		return "unknown integrity algorithm";
	if (header->flags & ~(uint32_t)BC_FLAGS_KNOWN && !bc_header_is_relaxed(header))
		return "unknown flag";
	if (!header->sequence || header->sequence > BC_SEQUENCE_MAX)
		return "the sequence number is out of bounds";
	if (header->flags & BC_FLAG_ADOPTED && header->kind != BC_KIND_HEADER_FILE)
		return "only a detached header can be of an adopted volume";
	return NULL;
}

static const char *check_bands(const struct bc_header *header)
{
	bool file = header->kind == BC_KIND_HEADER_FILE;

	if (file ? header->volume_size != BC_HEADER_FILE_SIZE :
		   !is_volume_size(header->volume_size))
		return "the volume size is out of bounds";
	if (!bc_is_band_offset(header, header->band_offset))
		return "the band is not where the volume size puts one";
	if (header->backup && header->kind != BC_KIND_ATTACHED)
		return "only an attached header can be marked as a backup";
	return NULL;
}

static const char *check_data(const struct bc_header *header)
{
	uint32_t sector = header->sector_size;

	if (!bc_is_sector_size(sector))
		return "the sector size is not 512, 1024, 2048 or 4096";
	if (header->iv_unit != 512 && header->iv_unit != sector)
		return "the IV unit is neither 512 nor the sector size";
	if (header->iv_offset % (sector / 512))
		return "the IV offset is not a whole number of sectors";
	if (header->data_offset % 512)
		return "the data offset is not a multiple of 512";
	if (!header->data_size || header->data_size % sector || !header->cleartext_size ||
	    header->cleartext_size % sector)
		return "the data size is not a whole number of sectors";
	if (header->data_offset > BC_VOLUME_SIZE_MAX ||
	    header->data_size > BC_VOLUME_SIZE_MAX - header->data_offset)
		return "the data size is out of bounds";
	if (header->kind != BC_KIND_HEADER_FILE &&
	    (header->data_offset < BC_BAND_PAIR ||
	     bc_data_end(header) > header->volume_size - BC_BAND_PAIR))
		return "the data overlaps a band";
	return NULL;
}

static const char *check_integrity(const struct bc_header *header)
{
	if (header->integrity ? header->cleartext_size > header->data_size :
				header->cleartext_size != header->data_size)
		return "the cleartext size does not fit the data size";
	if (header->flags & (header->integrity ? BC_FLAG_DISCARDS : BC_FLAG_UNFINISHED))
		return "a flag contradicts the integrity setting";
	return NULL;
}

static const char *check_wipes(const struct bc_header *header)
{
	static const char fault[] = "a range to wipe is out of bounds";
	uint64_t floor = bc_data_end(header);
	const struct bc_range *end = header->wipes + BC_WIPES;
	const struct bc_range *wipe;

	for (wipe = header->wipes; wipe < end && wipe->length; wipe++) {
		if (header->kind != BC_KIND_ATTACHED || wipe->offset % BC_BAND_SIZE ||
		    wipe->offset < floor || wipe->offset > BC_VOLUME_SIZE_MAX ||
		    (wipe->length != BC_BAND_SIZE && wipe->length != BC_BAND_PAIR))
			return fault;
		floor = wipe->offset + wipe->length;
		for (uint64_t at = wipe->offset; at < floor; at += BC_BAND_SIZE)
			if (is_band_offset(header->volume_size, at))
				return fault;
	}
	return bc_all_zero(wipe, (size_t)(end - wipe) * sizeof(*wipe)) ? NULL : fault;
}

static const char *check_keys(const struct bc_header *header)
{
	bool used = false;

	for (size_t i = 0; i < BC_PROFILES; i++) {
		const struct bc_profile *profile = &header->profiles[i];
		bool passed_over =
			profile->algorithm > BC_KDF_ARGON2ID && bc_header_is_relaxed(header);
		const char *fault = passed_over ? NULL : bc_profile_check(profile);

		if (fault)
			return fault;
		used |= profile->algorithm != BC_KDF_NONE;
	}
	if (!bc_header_is_keyless(header))
		return used ? NULL : "there is no KDF profile";
	if (used || header->compatible & BC_COMPATIBLE_KNOWN ||
	    !bc_all_zero(header->mac, sizeof(header->mac)) ||
	    !bc_all_zero(header->challenge, sizeof(header->challenge)) ||
	    !bc_all_zero(header->seal_nonce, sizeof(header->seal_nonce)) ||
	    !bc_all_zero(header->seal_tag, sizeof(header->seal_tag)) ||
	    !bc_all_zero(header->sealed, sizeof(header->sealed)))
		return "a keyless header holds key material";
	return NULL;
}

static const char *check_cipher(const struct bc_header *header)
{
	if (header->kind != BC_KIND_SWAP)
		return bc_suite_check(&header->suite);
	if (header->state != BC_STATE_LIVE || !bc_all_zero(&header->suite, sizeof(header->suite)) ||
	    header->integrity || header->flags || header->iv_offset || header->sector_size != 512 ||
	    header->data_offset != BC_BAND_PAIR ||
	    header->data_size != header->volume_size - 2 * BC_BAND_PAIR)
		return "a keyless swap header chooses more than its size";
	return NULL;
}

const char *bc_header_check(const struct bc_header *header)
{
	/* Each relies on the bounds that those before it have checked. */
	static const char *(*const checks[])(const struct bc_header *) = {
		check_values, check_bands, check_data,	 check_integrity,
		check_wipes,  check_keys,  check_cipher, bc_conversion_check,
	};

	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		const char *fault = checks[i](header);

		if (fault)
			return fault;
	}
	return NULL;
}
