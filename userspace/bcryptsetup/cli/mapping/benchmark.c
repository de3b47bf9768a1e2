// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/mapping/verbs.h"
#include "cli/report.h"
#include "cli/volume/describe.h"
#include "cli/volume/newkey.h"
#include "base/error.h"
#include "lib/cipher/spec.h"
#include "lib/cipher/speed.h"
#include "lib/codec/registry.h"

#define ENGINES_MAX 8

static int report_cipher(json_object *rows, const char *cipher)
{
	struct bc_speed speeds[ENGINES_MAX];
	struct bc_suite suite;
	const char *fault = bc_suite_parse(&suite, cipher, opt_key_size.number / 8);
	int count;

	if (fault)
		return bc_fail(-EINVAL, "cannot measure %s: %s", cipher, fault);
	count = bc_speed_measure(cipher, suite.key_size, opt_sector_size.number, speeds,
				 ENGINES_MAX);
	for (int i = 0; i < count; i++) {
		json_object *row = cli_report_object(rows, NULL);

		cli_report_text(row, "cipher", cipher);
		cli_report_number(row, "key_bits", suite.key_size * 8);
		cli_report_text(row, "engine", speeds[i].engine);
		cli_report_number(row, "encrypt_mb_per_s",
				  speeds[i].bytes_per_second[BCRYPT_ENCRYPT] / 1000000);
		cli_report_number(row, "decrypt_mb_per_s",
				  speeds[i].bytes_per_second[BCRYPT_DECRYPT] / 1000000);
	}
	return MIN(count, 0);
}

static int report_kdf(json_object *rows, enum bc_kdf algorithm)
{
	const struct bc_kdf_request request = {
		.algorithm = algorithm,
		.milliseconds = opt_iter_time.given ? opt_iter_time.number : BC_KDF_DEFAULT_MS,
		.memory_kib = algorithm == BC_KDF_ARGON2ID ? opt_pbkdf_memory.number : 0,
	};
	json_object *row = cli_report_object(rows, NULL);
	struct bc_profile profile;
	int err = bc_kdf_tune(&profile, &request);

	if (err)
		return err;
	cli_describe_profile(row, &profile);
	cli_report_number(row, "target_ms", request.milliseconds);
	return 0;
}

static int run_benchmark(const struct cli_call *call)
{
	json_object *report = json_object_new_object(), *rows = cli_report_array(report, "ciphers");
	int err = report_cipher(rows, opt_cipher.text);

	(void)call;
	if (!err && !opt_cipher.given && !opt_key_size.given) {
		err = report_cipher(rows, "aes-xts-plain64");
		rows = cli_report_array(report, "kdfs");
		if (!err)
			err = report_kdf(rows, BC_KDF_PBKDF2) ?: report_kdf(rows, BC_KDF_ARGON2ID);
	}
	if (!err)
		return cli_report_print(report);
	json_object_put(report);
	return err;
}

const struct cli_verb verb_benchmark = {
	.name = "benchmark",
	.summary = "measure the AES engines and the KDFs on this CPU",
	.details = "Ciphers run on one core, in cache and without any disk; OpenSSL goes sector by "
		   "sector. The KDF rows are the costs that a new key would get. With --cipher or "
		   "--key-size, only that cipher is measured.",
	.example = "bcryptsetup benchmark",
	.options = CLI_OPTIONS(&opt_cipher, &opt_key_size, &opt_sector_size, &opt_iter_time,
			       &opt_pbkdf_memory, &opt_json),
	.run = run_benchmark,
};
