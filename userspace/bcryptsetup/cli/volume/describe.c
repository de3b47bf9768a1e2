// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/volume/describe.h"

void cli_describe_bands(json_object *report, const struct bc_volume *volume)
{
	json_object *bands = cli_report_array(report, "bands");

	for (unsigned int i = 0; i < BC_BANDS; i++) {
		json_object *band = cli_report_object(bands, NULL);
		const char *why;

		cli_report_number(band, "band", i);
		cli_report_number(band, "offset_bytes", bc_band_offset(&volume->header, i));
		cli_report_text(band, "state", bc_health_name(bc_volume_health(volume, i, &why)));
		cli_report_text(band, "problem", why);
	}
}

void cli_describe_profile(json_object *report, const struct bc_profile *profile)
{
	cli_report_text(report, "pbkdf", bc_kdf_name(profile->algorithm));
	cli_report_number(report, "iterations", profile->iterations);
	cli_report_number_if_any(report, "memory_bytes", profile->memory_kib * BC_KIB);
	cli_report_number_if_any(report, "lanes", profile->lanes);
}
