// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/foreign/foreign.h"

#include <string.h>

#include "cli/source.h"
#include "cli/verb.h"
#include "base/error.h"
#include "base/text.h"
#include "lib/foreign/detect_luks.h"
#include "lib/foreign/tcrypt_unlock.h"
#include "lib/foreign/luks_token.h"
#include "lib/volume/other_content.h"

struct cli_option opt_hash = {
	.name = "hash",
	.letter = 'h',
	.kind = CLI_TEXT,
	.value_name = "HASH",
	.help = "plain, loopaes: turns the passphrase into the key; tcrypt: try only this one",
};
struct cli_option opt_skip = {
	.name = "skip",
	.letter = 'p',
	.kind = CLI_SIZE,
	.value_name = "SIZE",
	.help = "plain, loopaes: the first sector's number in its IV",
};
struct cli_option opt_iv_large_sectors = {
	.name = "iv-large-sectors",
	.help = "plain: IVs count sectors of --sector-size, not of 512 bytes",
};
struct cli_option opt_veracrypt = {
	.name = "veracrypt",
	.help = "tcrypt: try VeraCrypt too, as is always done",
};
struct cli_option opt_veracrypt_pim = {
	.name = "veracrypt-pim",
	.kind = CLI_NUMBER,
	.value_name = "PIM",
	.max = BC_TCRYPT_PIM_MAX,
	.help = "tcrypt: VeraCrypt's personal iterations multiplier",
};
struct cli_option opt_tcrypt_hidden = {
	.name = "tcrypt-hidden",
	.help = "tcrypt: the hidden volume, not the outer one",
};
struct cli_option opt_tcrypt_backup = {
	.name = "tcrypt-backup",
	.help = "tcrypt: use the backup header at the device's end",
};
struct cli_option opt_token_only = {
	.name = "token-only",
	.help = "LUKS2: unlock by a token, with its PIN if need be, and never by a passphrase",
};
struct cli_option opt_token_id = {
	.name = "token-id",
	.kind = CLI_NUMBER,
	.value_name = "N",
	.max = BC_LUKS_TOKENS - 1,
	.help = "LUKS2: try only this token, with its PIN if need be",
};
struct cli_option opt_token_type = {
	.name = "token-type",
	.kind = CLI_TEXT,
	.value_name = "TYPE",
	.help = "LUKS2: the same for the tokens of a type, such as systemd-tpm2",
};

const char *cli_tokens_withheld;

static struct cli_option *const foreign_options[] = { CLI_FOREIGN_OPTIONS, NULL };
static struct cli_option *const own_options[] = {
	&opt_key_slot,	      &opt_factor_file, &opt_key_command, &opt_share_file,
	&opt_volume_key_file, &opt_persistent,	&opt_partition,	  NULL,
};

static int check_options(struct cli_option *const *options, struct cli_option *const *heeded,
			 const char *title)
{
	for (; *options; options++) {
		const struct cli_option *option = *options;

		if (!option->given || option == &opt_type || cli_option_is_listed(heeded, option))
			continue;
		/* Old crypttab lines carry these three, and cryptsetup lets them pass. */
		if (!cli_option_is_listed(CLI_OPTIONS(&opt_cipher, &opt_key_size, &opt_hash),
					  option))
			return bc_fail(
				-EINVAL,
				"--%s does not apply to a %s volume; leave it out, or check --type",
				option->name, title);
		bc_warn("--%s is ignored: a %s header decides that", option->name, title);
	}
	return 0;
}

#ifdef BC_PORTABLE
static int find_format(const struct cli_foreign **format, const char *type, const char *name)
{
	(void)format;
	return bc_fail(-EPROTONOSUPPORT,
		       "%s: this portable build cannot read %s volumes; use the full bcryptsetup",
		       name, type);
}
#else
static int find_format(const struct cli_foreign **format, const char *type, const char *name)
{
	static const struct {
		const char *type;
		const struct cli_foreign *format;
	} others[] = {
		{ "plain", &cli_plain },     { "tcrypt", &cli_tcrypt },	  { "bitlk", &cli_bitlk },
		{ "fvault2", &cli_fvault2 }, { "loopaes", &cli_loopaes },
	};

	(void)name;
	*format = &cli_luks;
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (!strcmp(type, others[i].type))
			*format = others[i].format;
	return check_options(foreign_options, (*format)->options, (*format)->title) ?:
		       check_options(own_options, (*format)->options, (*format)->title);
}
#endif

static bool is_ours(struct bc_device *header)
{
	struct bc_identity identity;

	return !bc_foreign_is_luks(header) && !bc_volume_identify(header, &identity) &&
	       identity.first_band_valid;
}

int cli_foreign_blame_type(struct bc_device *header, const char *title, int err)
{
	char message[BC_MESSAGE_MAX];
	struct bc_content content;

	if (err != -ENODEV || !opt_type.given)
		return err;
	bc_text_copy(message, sizeof(message), bc_error_message());
	content = bc_content_find(header);
	if (!content.recognised || strstr(content.text, title))
		return bc_fail(err, "%s", message);
	return bc_fail(err, "%s is not of the type %s: it %s; check the device and its type",
		       header->path, opt_type.text, content.text);
}

int cli_foreign_check_usable(const struct cli_foreign_job *job, const struct bc_layout *layout)
{
	if (job->may_delegate || !layout->delegate.what[0])
		return 0;
	return bc_fail(
		-EPROTONOSUPPORT,
		"%s is %s, which this verb does not support; `bcryptsetup open` maps it, as root",
		job->data->path, layout->delegate.what);
}

int cli_foreign_choose(const struct cli_foreign **format, struct bc_device *header)
{
	const char *type = opt_type.text;

	*format = NULL;
	if (!type)
		type = !opt_partition.given && bc_foreign_is_luks(header) ? "luks" : "bcrypt";
	if (!strcmp(type, "bcrypt"))
		return check_options(foreign_options, own_options, type);
	if (bc_text_after(type, "luks") && is_ours(header))
		return bc_fail(-ENODEV, "%s is a dm-bcrypt volume, not LUKS; leave out the type %s",
			       header->path, type);
	return find_format(format, type, header->path);
}
