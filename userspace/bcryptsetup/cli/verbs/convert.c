// SPDX-License-Identifier: GPL-2.0-or-later
/* `encrypt`, `reencrypt`, `decrypt` and `convert`: changing a device in place. */
#include <string.h>

#include "base/text.h"
#include "cli/library.h"
#include "cli/progress.h"

static struct cli_option opt_max_rate = {
	.name = "max-rate",
	.kind = CLI_TEXT,
	.value_name = "SIZE",
	.help = "convert at most this much a second, as in 50M; at least 64K",
};

static struct cli_option opt_reduce = {
	.name = "reduce-device-size",
	.kind = CLI_SIZE,
	.value_name = "SIZE",
	.help = "this much at the device's end is unused; for content whose size we cannot read",
};

static struct cli_option opt_drop = {
	.name = "drop",
	.kind = CLI_TEXTS,
	.value_name = "SLOT",
	.help = "let the key in this slot go; may be repeated",
};

static struct cli_option opt_keep_key_file = {
	.name = "keep-key-file",
	.kind = CLI_PATHS,
	.value_name = "FILE",
	.help = "the secret of a further key that is to stay; may be repeated",
};

static struct cli_option opt_only_given = {
	.name = "only-given-keys",
	.help = "let every key go whose secret is not given",
};

static struct cli_option opt_to = {
	.name = "to",
	.kind = CLI_TEXT,
	.value_name = "TYPE",
	.choices = "bcrypt|luks2",
	.help = "the format that it is to have",
};

#define PACE_OPTIONS &opt_max_rate, &opt_progress_json
#define KEEP_OPTIONS &opt_drop, &opt_keep_key_file, &opt_only_given

/* A bare number is bytes here, as nobody counts a rate in sectors. */
static int take_rate(uint64_t *rate)
{
	struct bc_short_text size = { "" };
	size_t length = strlen(opt_max_rate.text);

	if (length > 2 && !strcmp(opt_max_rate.text + length - 2, "/s"))
		length -= 2;
	bc_text_format(size.text, sizeof(size.text), "%.*s", (int)length, opt_max_rate.text);
	if ((bc_parse_number(size.text, rate) && bc_parse_size(size.text, rate)) || !*rate)
		return bc_fail(-EINVAL, "--max-rate takes a size such as 50M or 1G, not \"%s\"",
			       opt_max_rate.text);
	return 0;
}

static int take_drops(uint64_t *drop)
{
	for (unsigned int i = 0; i < opt_drop.given; i++) {
		uint64_t slot;

		if (bc_parse_number(opt_drop.texts[i], &slot) || slot >= BCS_SLOTS)
			return bc_fail(-EINVAL,
				       "--drop takes one key slot, from 0 to %d, not \"%s\"",
				       BCS_SLOTS - 1, opt_drop.texts[i]);
		*drop |= (uint64_t)1 << slot;
	}
	return 0;
}

static int take(struct cli_call *call, struct bcs_conversion_params *params)
{
	int err = cli_take_volume(call, call->operands[0]);

	*params = (struct bcs_conversion_params){
		.struct_size = sizeof(*params),
		.unused_size = opt_reduce.number,
		.more_keys = opt_keep_key_file.given ? call->more_keys : NULL,
		.only_given_keys = opt_only_given.given,
		.backup = opt_backup_file.text,
	};
	for (unsigned int i = 0; !err && i < opt_keep_key_file.given; i++) {
		const struct bcs_key_params key = { .struct_size = sizeof(key),
						    .key_file = opt_keep_key_file.texts[i] };

		err = cli_check(bcs_key_new(cli_context, &key, &call->more_keys[i]));
	}
	if (!err && opt_max_rate.given)
		err = take_rate(&params->max_rate);
	cli_ignore_write_signals();
	cli_progress_allow_stop();
	return err ?: take_drops(&params->drop);
}

/* What to say after "DEV is", if something was done and if not. */
static int tell(const struct cli_call *call, enum bcs_status status, const char *now,
		const char *already)
{
	int err = cli_check(status);
	json_object *report = err ? NULL : json_tokener_parse(call->json);

	if (!report)
		return err ?: bc_fail_memory();
	if (opt_json.given)
		return cli_report_change(report);
	if (json_object_get_boolean(json_object_object_get(report, "changed")))
		bc_note("%s is %s", call->operands[0], now);
	else
		bc_note("%s is %s; nothing was changed", call->operands[0], already);
	json_object_put(report);
	return 0;
}

static int run_encrypt(struct cli_call *call)
{
	const struct bcs_enrol_params enrol = cli_enrol_params(&opt_key_slot);
	struct bcs_format_params format = cli_format_params();
	struct bcs_conversion_params params;
	int err;

	format.volume_key_file = opt_volume_key_file.text;
	cli_option_forget(&opt_volume_key_file);
	err = take(call, &params);
	if (err)
		return err;
	return tell(
		call,
		bcs_encrypt(call->volume, &format, call->key, &enrol, &params, cli_flags(),
			    &call->json),
		"encrypted; nobody can open it without its key, so add a spare with `bcryptsetup add-key --recovery`",
		"encrypted already");
}

const struct cli_verb verb_encrypt = {
	.name = "encrypt",
	.operands = "DEV",
	.summary = "encrypt a device or file in place, and keep its data",
	.details = "A file grows by 4 MiB. A device needs 6 MiB free past its file system, and is "
		   "refused, with the command that shrinks that, if it has less. With --header, it "
		   "needs no room and nothing moves. Ctrl-C or a power cut loses nothing: run the "
		   "same command to go on, or open the volume as it is. A volume that is encrypted "
		   "already is left alone.",
	.example = "bcryptsetup encrypt /dev/sdb1\n"
		   "bcryptsetup encrypt /dev/sdb1 --header sdb1.header --max-rate 100M",
	.options = CLI_OPTIONS(&opt_header, &opt_reduce, PACE_OPTIONS, &opt_label, &opt_uuid,
			       &opt_cipher, &opt_key_size, &opt_sector_size, &opt_allow_discards,
			       &opt_volume_key_file, &opt_force, CLI_SECRET_OPTIONS, &opt_key_slot,
			       &opt_factor_file, &opt_key_command, CLI_KDF_OPTIONS),
	.terms = cli_first_key_terms,
	.run = run_encrypt,
};

static int run_reencrypt(struct cli_call *call)
{
	const struct bcs_format_params format = cli_format_params();
	struct bcs_conversion_params params;
	int err = take(call, &params);

	if (err)
		return err;
	return tell(
		call,
		bcs_reencrypt(call->volume, call->key, &format, &params, cli_flags(), &call->json),
		"re-encrypted", "re-encrypted");
}

const struct cli_verb verb_reencrypt = {
	.name = "reencrypt",
	.operands = "DEV|NAME",
	.summary = "give a volume new keys, or another cipher, open or closed",
	.details =
		"Replaces the volume key and the master key, so that no old backup or removed key "
		"reads the data. One key is enough: the others are listed, and carried over without "
		"their secrets. A key from release 1.0 cannot be, and is asked for unless it is "
		"dropped. The cipher, key size and sector size stay unless they are given. With "
		"--sparse, a file's holes stay holes. Ctrl-C or a power cut loses nothing: run the "
		"same command to go on.",
	.example = "bcryptsetup reencrypt /dev/sdb1 --drop 2\n"
		   "bcryptsetup reencrypt data --cipher aes-xts-plain64 --max-rate 100M",
	.options = CLI_OPTIONS(KEEP_OPTIONS, PACE_OPTIONS, &opt_cipher, &opt_key_size,
			       &opt_sector_size, &opt_sparse, &opt_header, &opt_force,
			       CLI_UNLOCK_OPTIONS),
	.run = run_reencrypt,
};

static int run_decrypt(struct cli_call *call)
{
	struct bcs_conversion_params params;
	int err = take(call, &params);

	if (err)
		return err;
	return tell(call, bcs_decrypt(call->volume, call->key, &params, cli_flags(), &call->json),
		    "decrypted; if it has a line in /etc/bcrypttab, remove that", "decrypted");
}

const struct cli_verb verb_decrypt = {
	.name = "decrypt",
	.operands = "DEV",
	.summary = "turn a volume back into a plain device or file",
	.details =
		"The data ends up at the start of DEV, and a file is cut to its length. A detached "
		"header is erased. With --sparse, a file's holes stay holes. Ctrl-C or a power cut "
		"loses nothing: run the same command to go on.",
	.example = "bcryptsetup decrypt /dev/sdb1",
	.options =
		CLI_OPTIONS(PACE_OPTIONS, &opt_sparse, &opt_header, &opt_force, CLI_UNLOCK_OPTIONS),
	.run = run_decrypt,
};

static int run_convert(struct cli_call *call)
{
	const struct bcs_enrol_params enrol = cli_enrol_params(NULL);
	struct bcs_conversion_params params;
	/* cryptsetup's word for it. */
	int err = cli_option_set_if_any(&opt_to, opt_type.text);
	bool ours = opt_to.given && !strcmp(opt_to.text, "bcrypt");

	cli_option_forget(&opt_type);
	if (!err)
		err = take(call, &params);
	if (err)
		return err;
	return tell(call,
		    bcs_convert(call->volume, call->key, opt_to.text, &enrol, &params, cli_flags(),
				&call->json),
		    ours ? "now a dm-bcrypt volume" : "now a LUKS2 volume",
		    ours ? "a dm-bcrypt volume already" : "LUKS2 already");
}

const struct cli_verb verb_convert = {
	.name = "convert",
	.operands = "DEV",
	.summary = "swap a LUKS header for ours, or ours for LUKS2",
	.details =
		"No data moves, and the UUID stays. The old header is saved first, in the current directory unless --header-backup-file says where. A key "
		"crosses only with its secret, so each is asked for unless it is dropped; tokens do "
		"not cross. From LUKS, a file grows by 2 MiB, and a device needs that much free past "
		"its file system. After a power cut, run the same command to go on.",
	.example = "bcryptsetup convert /dev/sdb1 --to bcrypt\n"
		   "bcryptsetup convert /dev/sdb1 --to luks2 --only-given-keys",
	.options = CLI_OPTIONS(&opt_to, &opt_type, &opt_backup_file, &opt_reduce, KEEP_OPTIONS,
			       PACE_OPTIONS, &opt_force, CLI_UNLOCK_OPTIONS, &opt_pbkdf,
			       &opt_iter_time, &opt_pbkdf_iterations, &opt_pbkdf_memory,
			       &opt_pbkdf_parallel),
	.run = run_convert,
};
