// SPDX-License-Identifier: GPL-2.0-or-later
/* What a header of ours says, as JSON. docs/scripting.md lists the fields. */
#include <stdio.h>

#include "base/text.h"
#include "lib/formats/bcrypt.h"
#include "lib/tokens/describe.h"
#include "lib/volume/records.h"
#include "lib/volume/token_records.h"

void bc_describe_bands(json_object *report, const struct bc_volume *volume)
{
	json_object *bands = bc_report_array(report, "bands");

	for (unsigned int i = 0; i < BC_BANDS; i++) {
		json_object *band = bc_report_object(bands, NULL);
		const char *why;

		bc_report_number(band, "band", i);
		bc_report_number(band, "offset_bytes", bc_band_offset(&volume->header, i));
		bc_report_text(band, "state", bc_health_name(bc_volume_health(volume, i, &why)));
		bc_report_text(band, "problem", why);
	}
}

void bc_describe_profile(json_object *report, const struct bc_profile *profile)
{
	bc_report_text(report, "pbkdf", bc_kdf_name(profile->algorithm));
	bc_report_number(report, "iterations", profile->iterations);
	bc_report_number_if_any(report, "memory_bytes", profile->memory_kib * BC_KIB);
	bc_report_number_if_any(report, "lanes", profile->lanes);
}

static const char *kind_name(enum bc_kind kind, bool backup)
{
	return backup			   ? "backup" :
	       kind == BC_KIND_SWAP	   ? "swap" :
	       kind == BC_KIND_HEADER_FILE ? "header-file" :
					     "attached";
}

static const char *state_name(enum bc_state state)
{
	return state == BC_STATE_LIVE ? "live" : state == BC_STATE_ERASED ? "erased" : "destroyed";
}

static void describe_names(json_object *report, const struct bc_volume *volume)
{
	const struct bc_header *header = &volume->header;
	char text[BC_UUID_TEXT_SIZE];

	bc_report_text(report, "type", bc_volume_is_swap(volume) ? "swap" : "bcrypt");
	bc_report_number(report, "version", header->version);
	bc_uuid_text(text, header->uuid);
	bc_report_text(report, "uuid", text);
	bc_report_text(report, "label", header->label);
	bc_hex(text, header->volume_id, BC_ID_SIZE);
	bc_report_text(report, "volume_id", text);
	bc_report_text(report, "kind", kind_name(header->kind, header->backup));
	bc_report_text(report, "state", state_name(header->state));
	bc_report_number(report, "sequence", header->sequence);
	bc_report_bool(report, "authenticated", volume->keys);
}

static void describe_data(json_object *report, const struct bc_header *header)
{
	static const char *const flag_names[] = { "discards", "unfinished", "adopted" };
	char cipher[BC_SUITE_NAME_SIZE];
	json_object *flags;

	if (header->kind != BC_KIND_SWAP)
		bc_suite_name(&header->suite, cipher);
	bc_report_text(report, "cipher", header->kind != BC_KIND_SWAP ? cipher : NULL);
	bc_report_number(report, "key_bits", header->suite.key_size * 8);
	bc_report_number(report, "sector_size", header->sector_size);
	bc_report_number(report, "iv_offset", header->iv_offset);
	bc_report_number(report, "iv_unit", header->iv_unit);
	bc_report_text(report, "integrity", header->integrity ? BC_INTEGRITY_NAME : NULL);
	bc_report_number(report, "data_offset_bytes", header->data_offset);
	bc_report_number(report, "data_size_bytes", header->cleartext_size);
	bc_report_number(report, "data_area_bytes", header->data_size);
	bc_report_number(report, "size_bytes", header->cleartext_size);
	bc_report_number(report, "volume_size_bytes", header->volume_size);
	flags = bc_report_array(report, "flags");
	for (size_t i = 0; i < ARRAY_SIZE(flag_names); i++)
		if (header->flags >> i & 1)
			bc_report_text(flags, NULL, flag_names[i]);
}

json_object *bc_describe_conversion(json_object *report, enum bc_operation operation, uint64_t done,
				    uint64_t size)
{
	json_object *conversion = bc_report_object(report, "conversion");

	bc_report_text(conversion, "operation", bc_operation_words(operation)->name);
	bc_report_number(conversion, "done_bytes", done);
	bc_report_number(conversion, "percent", (uint64_t)(100 * ((double)done / (double)size)));
	return conversion;
}

static void describe_conversion(json_object *report, const struct bc_volume *volume)
{
	const struct bc_conversion *conversion = &volume->header.conversion;
	json_object *object = bc_describe_conversion(report, conversion->operation,
						     bc_volume_peek_progress(volume),
						     volume->header.cleartext_size);
	char cipher[BC_SUITE_NAME_SIZE];

	if (conversion->operation != BC_REENCRYPT)
		return;
	bc_suite_name(&conversion->new_suite, cipher);
	bc_report_text(object, "cipher", cipher);
	bc_report_number(object, "key_bits", conversion->new_suite.key_size * 8);
	bc_report_number(object, "sector_size", conversion->new_sector_size);
}

void bc_describe_header(json_object *report, const struct bc_volume *volume)
{
	json_object *profiles;
	const struct bc_header *header = &volume->header;

	describe_names(report, volume);
	describe_data(report, header);
	if (bc_header_is_converting(header))
		describe_conversion(report, volume);
	profiles = bc_report_array(report, "profiles");
	for (size_t i = 0; i < BC_PROFILES; i++)
		if (header->profiles[i].algorithm)
			bc_describe_profile(bc_report_object(profiles, NULL), &header->profiles[i]);
	bc_describe_bands(report, volume);
}

void bc_describe_identity(json_object *report, const struct bc_identity *identity)
{
	static const char *const conditions[] = {
		[BC_HEADER_ABSENT] = "absent",	 [BC_HEADER_DAMAGED] = "damaged",
		[BC_HEADER_INVALID] = "invalid", [BC_HEADER_UNSUPPORTED] = "newer",
		[BC_HEADER_NEWER] = "newer",	 [BC_HEADER_VALID] = "valid",
	};
	bool valid = identity->class == BC_HEADER_VALID;

	bc_report_bool(report, "ours", identity->class != BC_HEADER_ABSENT);
	bc_report_text(report, "header", conditions[identity->class]);
	bc_report_text(report, "uuid", valid ? identity->uuid : NULL);
	bc_report_text(report, "label", valid ? identity->label : NULL);
	bc_report_text(report, "kind", valid ? kind_name(identity->kind, identity->backup) : NULL);
	bc_report_text(report, "state", valid ? state_name(identity->state) : NULL);
}

static void describe_tokens(json_object *row, const struct bc_volume *volume, int slot)
{
	struct bc_token_record record;

	if (volume->keys->sealed.slots[slot].kind != BC_KEY_TOKEN)
		bc_report_text(row, "needs", NULL);
	else if (bc_volume_token_record(volume, slot, &record))
		bc_report_text(row, "needs", "unknown");
	else
		bc_report_text(row, "needs", bc_token_describe(&record).text);
}

void bc_describe_keys(json_object *rows, const struct bc_volume *volume)
{
	for (int i = 0; i < BC_SLOTS; i++) {
		const struct bc_slot *slot = &volume->keys->sealed.slots[i];
		json_object *row;
		char shares[8];

		if (!slot->kind)
			continue;
		row = bc_report_object(rows, NULL);
		snprintf(shares, sizeof(shares), "%u/%u", slot->threshold, slot->share_count);
		bc_report_number(row, "slot", i);
		bc_report_text(row, "kind", bc_key_kind_name(slot->kind));
		bc_report_text(row, "shares", slot->kind == BC_KEY_SHARES ? shares : NULL);
		bc_describe_profile(row, &volume->header.profiles[slot->profile]);
		bc_report_bool(row, "given", i == volume->keys->slot);
		bc_report_text(row, "label", slot->label);
		/* Scripts may read the table of a volume without tokens by its last column. */
		if (volume->header.compatible & BC_COMPATIBLE_TOKENS)
			describe_tokens(row, volume, i);
	}
}
