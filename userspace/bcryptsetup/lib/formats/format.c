// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/formats/format.h"

#include <string.h>

#include "base/text.h"
#include "lib/foreign/detect_luks.h"
#include "lib/foreign/wrong_device.h"
#include "lib/volume/other_content.h"
#include "lib/volume/volume.h"

static const struct bc_format *const formats[] = {
	&bc_format_bcrypt,
#ifndef BC_PORTABLE
	&bc_format_luks,   &bc_format_tcrypt,  &bc_format_plain,
	&bc_format_bitlk,  &bc_format_fvault2, &bc_format_loopaes,
#endif
};

static bool is_luks(const char *type)
{
	return !strcmp(type, "luks") || !strcmp(type, "luks1") || !strcmp(type, "luks2");
}

const struct bc_format *bc_format_find(const char *type)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (!strcmp(is_luks(type) ? "luks" : type, formats[i]->type))
			return formats[i];
	return NULL;
}

int bc_format_check_type(const char *type)
{
#ifndef BC_PORTABLE
	if (type && !bc_format_find(type))
		return bc_fail(-EINVAL, "\"%s\" is no {type} of volume that this release knows",
			       type);
#endif
	(void)type;
	return 0;
}

static int check_settings(const struct bc_format *format, const struct bc_request *request)
{
	const struct bcs_volume_params *volume = &request->volume;
	const struct bcs_key_params *key = &request->key->params;
	bool at_boot = request->key->at_boot;
	const struct {
		const char *name;
		bool is_set;
		enum bc_format_setting group;
	} settings[] = {
		{ "{volume_key_file}", key->volume_key_file, BC_TAKES_VOLUME_KEY },
		{ "{cipher}", volume->cipher, BC_TAKES_CIPHER },
		{ "{key_bits}", volume->key_bits, BC_TAKES_KEY_BITS },
		{ "{hash}", volume->hash, BC_TAKES_CIPHER },
		{ "{offset}", volume->offset, BC_TAKES_OFFSETS },
		{ "{skip}", volume->skip, BC_TAKES_OFFSETS },
		{ "{size}", volume->size, BC_TAKES_SIZES },
		{ "{sector_size}", volume->sector_size, BC_TAKES_SIZES },
		{ "{iv_large_sectors}", volume->iv_large_sectors, BC_TAKES_SIZES },
		{ "{veracrypt_pim}", volume->veracrypt_pim, BC_TAKES_TCRYPT },
		{ "{tcrypt_hidden}", volume->tcrypt_hidden, BC_TAKES_TCRYPT },
		{ "{tcrypt_backup}", volume->tcrypt_backup, BC_TAKES_TCRYPT },
		{ "{token_only}", key->token_only, BC_TAKES_TOKENS },
		{ "{token_id}", key->has_token_id, BC_TAKES_TOKEN_ID },
		{ "{token_type}", key->token_type, BC_TAKES_TOKENS },
		/* A line of bcrypttab has these for LUKS2 too, whose plugins find their own way. */
		{ "{tpm2_device}", key->tpm2_device && !at_boot, BC_TAKES_OUR_OWN },
		{ "{tpm2_signature}", key->tpm2_signature && !at_boot, BC_TAKES_OUR_OWN },
		{ "{fido2_device}", key->fido2_device && !at_boot, BC_TAKES_OUR_OWN },
		{ "{token_timeout}", key->token_timeout && !at_boot, BC_TAKES_OUR_OWN },
		{ "{slot}", key->has_slot, BC_TAKES_SLOT },
		{ "{factor_file}", key->factor_file, BC_TAKES_OUR_OWN },
		{ "{key_command}", key->key_command, BC_TAKES_COMMAND },
		{ "{share_files}", key->share_files, BC_TAKES_OUR_OWN },
		{ "{BCS_PERSISTENT}", request->flags & BCS_PERSISTENT, BC_TAKES_OUR_OWN },
		{ "{partition_start}", volume->partition_size, BC_TAKES_OUR_OWN },
	};

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		if (!settings[i].is_set || (format->takes & settings[i].group))
			continue;
		/* Old crypttab lines carry these, and cryptsetup lets them pass. */
		if (!(settings[i].group & (BC_TAKES_CIPHER | BC_TAKES_KEY_BITS)))
			return bc_fail(
				-EINVAL,
				"%s does not apply to a %s volume; leave it out, or check {type}",
				bc_words_of(settings[i].name), format->title);
		bc_warn("%s is ignored: a %s header decides that", bc_words_of(settings[i].name),
			format->title);
	}
	return 0;
}

static bool is_ours(struct bc_device *header)
{
	struct bc_identity identity;

	return !bc_foreign_is_luks(header) && !bc_volume_identify(header, &identity) &&
	       identity.first_band_valid;
}

int bc_format_choose(const struct bc_format **format, const struct bc_request *request,
		     struct bc_device *header)
{
	const char *type = request->volume.type;

	if (!type)
		type = !request->volume.partition_size && bc_foreign_is_luks(header) ? "luks" :
										       "bcrypt";
	if (is_luks(type) && is_ours(header))
		return bc_fail(-ENODEV, "%s is a dm-bcrypt volume, not LUKS; leave out the type %s",
			       header->path, type);
	*format = bc_format_find(type);
	if (!*format)
		return bc_fail(
			-EPROTONOSUPPORT,
			"%s: this portable build cannot read %s volumes; use the full bcryptsetup",
			header->path, type);
	bc_debug("%s: reading it as %s", header->path, type);
	return check_settings(*format, request);
}

int bc_format_check_usable(const struct bc_source *source)
{
	if (source->may_delegate || !source->layout.delegate.what[0])
		return 0;
	return bc_fail(-EPROTONOSUPPORT,
		       "%s is %s, which only the kernel can decrypt; {bcs_open()} maps it, as root",
		       source->data->path, source->layout.delegate.what);
}

int bc_format_check_pairing(const struct bc_source *source)
{
	if (source->read_only || bc_forced(source->request))
		return 0;
	return bc_foreign_check_writable(source->data, &source->layout);
}

int bc_format_settle_for_reading(struct bc_source *source, int err)
{
	if (err != -EROFS || source->use != BC_SOURCE_WRITE_IF_ABLE)
		return err;
	bc_warn("opening read-only: %s", bc_error_message());
	source->read_only = true;
	return 0;
}

int bc_format_blame_type(const struct bc_source *source, const char *signature, int err)
{
	const char *type = source->request->volume.type;
	struct bc_failure failure = bc_failure_save(err);
	struct bc_signature found;
	struct bc_content content;

	if (err != -ENODEV || !type)
		return err;
	content = bc_content_find(source->header);
	if (!content.recognised ||
	    (!bc_signature_find(source->header, &found) && !strcmp(found.type, signature)))
		return bc_failure_restore(&failure);
	return bc_fail(err, "%s is not of the type %s: it %s; check the device and its type",
		       source->header->path, type, content.text);
}

void bc_format_describe_layout(json_object *report, const struct bc_layout *layout, size_t key_size)
{
	bc_report_text(report, "type", layout->type);
	bc_report_text_if_any(report, "uuid", layout->uuid);
	bc_report_text(report, "label", "");
	bc_report_text_if_any(report, "cipher", layout->cipher);
	bc_report_number(report, "key_bits", key_size * 8);
	bc_report_number(report, "sector_size", layout->sector_size);
	bc_report_number(report, "iv_offset", layout->iv_offset);
	bc_report_number(report, "iv_unit",
			 layout->iv_large_sectors ? layout->sector_size : BC_SECTOR);
	bc_report_number(report, "data_offset_bytes", layout->offset);
	bc_report_number_if_any(report, "data_size_bytes", layout->size);
	bc_report_number_if_any(report, "size_bytes", layout->size);
}

int bc_format_describe_unlocked(struct bc_source *source, json_object *report)
{
	int err = source->format->unlock(source);

	if (!err)
		bc_format_describe_layout(report, &source->layout, source->layout.key.size);
	return err;
}
