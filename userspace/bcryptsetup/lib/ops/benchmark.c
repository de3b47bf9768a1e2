// SPDX-License-Identifier: GPL-2.0-or-later
/* Timing the ciphers and the KDFs. */
#include "lib/cipher/speed.h"
#include "lib/ops/load.h"

#define ENGINES_MAX 8

static int report_cipher(json_object *rows, const char *cipher,
			 const struct bcs_format_params *format)
{
	struct bc_speed speeds[ENGINES_MAX];
	struct bc_suite suite;
	const char *fault = bc_suite_parse(&suite, cipher, format->key_bits / 8);
	int count;

	if (fault)
		return bc_fail(-EINVAL, "cannot measure %s: %s", cipher, fault);
	count = bc_speed_measure(cipher, suite.key_size, format->sector_size ?: BC_SECTOR, speeds,
				 ENGINES_MAX);
	for (int i = 0; i < count; i++) {
		json_object *row = bc_report_object(rows, NULL);

		bc_report_text(row, "cipher", cipher);
		bc_report_number(row, "key_bits", suite.key_size * 8);
		bc_report_text(row, "engine", speeds[i].engine);
		bc_report_number(row, "encrypt_mb_per_s",
				 speeds[i].bytes_per_second[BCRYPT_ENCRYPT] / 1000000);
		bc_report_number(row, "decrypt_mb_per_s",
				 speeds[i].bytes_per_second[BCRYPT_DECRYPT] / 1000000);
	}
	return MIN(count, 0);
}

static int report_kdf(json_object *rows, enum bc_kdf algorithm,
		      const struct bcs_enrol_params *enrol)
{
	const struct bc_kdf_request request = {
		.algorithm = algorithm,
		.milliseconds = enrol->milliseconds ?: BC_KDF_DEFAULT_MS,
		.memory_kib = algorithm == BC_KDF_ARGON2ID ? enrol->memory_kib : 0,
	};
	json_object *row = bc_report_object(rows, NULL);
	struct bc_profile profile;
	int err = bc_kdf_tune(&profile, &request);

	if (err)
		return err;
	bc_describe_profile(row, &profile);
	bc_report_number(row, "target_ms", request.milliseconds);
	return 0;
}

static int benchmark(const struct bcs_format_params *their_format,
		     const struct bcs_enrol_params *their_enrol, char **json)
{
	json_object *report = json_object_new_object(), *rows = bc_report_array(report, "ciphers");
	struct bcs_format_params format;
	struct bcs_enrol_params enrol;
	int err = bc_params_take(&format, their_format) ?: bc_params_take(&enrol, their_enrol);

	if (!err)
		err = bc_params_check_cipher(format.key_bits, format.sector_size) ?:
			      report_cipher(rows, format.cipher ?: BCS_DEFAULT_CIPHER, &format);
	if (!err && !format.cipher && !format.key_bits) {
		err = report_cipher(rows, "aes-xts-plain64", &format);
		rows = bc_report_array(report, "kdfs");
		if (!err)
			err = report_kdf(rows, BC_KDF_PBKDF2, &enrol) ?:
				      report_kdf(rows, BC_KDF_ARGON2ID, &enrol);
	}
	return bc_report_give(report, json, err);
}

enum bcs_status bcs_benchmark(struct bcs_context *context, const struct bcs_format_params *format,
			      const struct bcs_enrol_params *enrol, char **json)
{
	BC_GIVE(json, NULL);
	return BC_CALL(context, 0, 0, benchmark(format, enrol, json));
}
