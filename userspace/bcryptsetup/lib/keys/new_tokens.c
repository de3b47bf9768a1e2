// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/keys/new_tokens.h"

#include <stdio.h>
#include <string.h>

#include <openssl/pem.h>
#include <openssl/x509.h>

#include "base/openssl_errors.h"
#include "base/text.h"
#include "lib/keys/key_file.h"
#include "lib/tokens/pcr_list.h"
#include "lib/volume/token_records.h"

#define DEFAULT_PCRS "7"
#define DEFAULT_SIGNED_PCRS "11"
#define RSA_BITS_MIN 2048
#define RSA_BITS_MAX 4096

static int check_settings(const struct bcs_token_params *params)
{
	const char *tpm2 = params->tpm2_device ? NULL : "{tpm2_device}";
	const char *signing = params->tpm2_public_key ? NULL : "{tpm2_public_key}";
	const char *fido2 = params->fido2_device ? NULL : "{fido2_device}";
	const struct {
		const char *name, *missing;
		bool is_set;
	} settings[] = {
		{ "{tpm2_pcrs}", tpm2, params->tpm2_pcrs },
		{ "{tpm2_with_pin}", tpm2, params->tpm2_with_pin },
		{ "{tpm2_public_key}", tpm2, params->tpm2_public_key },
		{ "{tpm2_public_key_pcrs}", signing, params->tpm2_public_key_pcrs },
		{ "{tpm2_signature}", signing, params->tpm2_signature && !params->renew },
		{ "{fido2_without_pin}", fido2, params->fido2_without_pin },
		{ "{fido2_without_touch}", fido2, params->fido2_without_touch },
		{ "{fido2_with_verification}", fido2, params->fido2_with_verification },
		{ "{tang_url}", NULL, params->tang_url },
		{ "{tang_thumbprint}", params->tang_url ? NULL : "{tang_url}",
		  params->tang_thumbprint && !params->renew },
	};

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		if (settings[i].is_set && params->renew)
			return bc_refuse_setting(true, settings[i].name,
						 "with {renew_slot}, which keeps the settings");
		if (settings[i].is_set && settings[i].missing)
			return bc_fail(-EINVAL, "%s needs %s; give that too",
				       bc_words_of(settings[i].name),
				       bc_words_of(settings[i].missing));
	}
	if (params->renew_slot >= BC_SLOTS || (params->renew_slot && !params->renew))
		return bc_fail(-EINVAL, "{renew_slot} goes from 0 to %d, and needs {renew}",
			       BC_SLOTS - 1);
	if (!params->renew && tpm2 && fido2 && !params->tang_url)
		return bc_fail(-EINVAL,
			       "a token key needs {tpm2_device}, {fido2_device} or {tang_url}");
	return 0;
}

static int read_signing_key(struct bc_tpm2_part *part, struct bcs_key *source, const char *path)
{
	BC_OPENSSL_SCOPE;
	struct bc_secret pem;
	int err = bc_key_file_read(source, &pem, path, 0, 0);
	BIO *input = err ? NULL : BIO_new_mem_buf(pem.data, (int)pem.size);
	/* With that empty password, a private key that is given by mistake prompts for none. */
	EVP_PKEY *key = input ? PEM_read_bio_PUBKEY(input, NULL, NULL, "") : NULL;
	int size = key ? i2d_PUBKEY(key, NULL) : 0;

	if (size > 0 && (size_t)size <= sizeof(part->signing_key.data) &&
	    EVP_PKEY_is_a(key, "RSA") && EVP_PKEY_get_bits(key) >= RSA_BITS_MIN &&
	    EVP_PKEY_get_bits(key) <= RSA_BITS_MAX)
		part->signing_key.size = i2d_PUBKEY(key, &(uint8_t *){ part->signing_key.data });
	else if (!err)
		err = bc_fail(-EINVAL,
			      "%s is no public RSA key of %d to %d bits, as PEM in ASCII; make one "
			      "with `openssl pkey -pubout`",
			      path, RSA_BITS_MIN, RSA_BITS_MAX);
	EVP_PKEY_free(key);
	BIO_free(input);
	bc_secret_clear(&pem);
	return err;
}

static int take_tpm2(struct bc_tpm2_part *part, const struct bcs_token_params *params,
		     struct bcs_key *source)
{
	const uint32_t boot = 1U << BC_BOOT_PCR;
	int err = bc_pcr_list_parse(params->tpm2_pcrs ?: DEFAULT_PCRS, "{tpm2_pcrs}", &part->pcrs);

	part->with_pin = params->tpm2_with_pin;
	if (!err && params->tpm2_public_key)
		err = bc_pcr_list_parse(params->tpm2_public_key_pcrs ?: DEFAULT_SIGNED_PCRS, "{tpm2_public_key_pcrs}", &part->signed_pcrs) ?:
			      read_signing_key(part, source, params->tpm2_public_key);
	if (err)
		return err;
	if (params->tpm2_public_key && (!part->signed_pcrs || part->signed_pcrs & boot))
		return bc_fail(-EINVAL, "{tpm2_public_key_pcrs} must name some PCRs, but not %d",
			       BC_BOOT_PCR);
	if (params->tpm2_pcrs && part->pcrs & part->signed_pcrs)
		return bc_fail(
			-EINVAL,
			"PCR %s cannot be both fixed and signed; leave it out of {tpm2_pcrs}",
			bc_pcr_list_text(part->pcrs & part->signed_pcrs).text);
	if (part->pcrs == boot && !part->signed_pcrs)
		return bc_fail(
			-EINVAL,
			"PCR %d is used together with any other, and protects nothing alone; "
			"add one to {tpm2_pcrs}",
			BC_BOOT_PCR);
	part->pcrs &= ~(boot | part->signed_pcrs);
	return 0;
}

static int take_url(struct bc_tang_part *part, const char *url)
{
	const char *fault = bc_tang_url_fault(url);

	if (fault)
		return bc_fail(-EINVAL, "the URL of {tang_url} %s", fault);
	bc_text_copy(part->url, sizeof(part->url), url);
	return 0;
}

/* It is pasted, and may bring blanks or a line ending along. */
static int take_thumbprint(struct bc_tang_part *part, const char *given)
{
	char more;

	memset(part->thumbprint, 0, sizeof(part->thumbprint));
	if (sscanf(given, " %86s %c", part->thumbprint, &more) != 1 ||
	    !bc_is_tang_thumbprint(part->thumbprint))
		return bc_fail(
			-EINVAL,
			"{tang_thumbprint} takes one line of what tang-show-keys prints on the "
			"server, not \"%.100s\"",
			given);
	return 0;
}

int bc_new_tokens_init(struct bc_enrolment *enrolment)
{
	struct bc_new_tokens *tokens = enrolment->tokens;
	struct bcs_key *source = enrolment->source;
	const struct bcs_token_params *params = &tokens->params;
	const struct bcs_key_params *secret = &source->params;
	struct bc_token_record *record = &tokens->record;
	const bool factors[BC_FACTORS] = {
		[BC_FACTOR_TPM2] = params->tpm2_device && !params->renew,
		[BC_FACTOR_FIDO2] = params->fido2_device && !params->renew,
		[BC_FACTOR_TANG] = params->tang_url,
		[BC_FACTOR_PASSPHRASE] =
			params->with_passphrase || secret->secret || secret->key_file,
		[BC_FACTOR_FILE] = secret->factor_file,
	};
	int err = check_settings(params) ?:
			  bc_refuse_setting(secret->key_command, "{new_key.key_command}",
					    "to a token key");

	*record = (struct bc_token_record){
		.fido2 = { .with_pin = !params->fido2_without_pin,
			   .with_touch = !params->fido2_without_touch,
			   .with_verification = params->fido2_with_verification },
	};
	tokens->default_costs = !memcmp(&enrolment->key.kdf, &(struct bc_kdf_request){ 0 },
					sizeof(enrolment->key.kdf));
	for (size_t i = 0; i < BC_FACTORS; i++)
		record->factors |= factors[i] ? 1U << i : 0;
	if (!err && factors[BC_FACTOR_TPM2])
		err = take_tpm2(&record->tpm2, params, source);
	if (!err && factors[BC_FACTOR_TANG])
		err = take_url(&record->tang, params->tang_url);
	if (!err && params->tang_thumbprint)
		err = take_thumbprint(&record->tang, params->tang_thumbprint);
	return err;
}

int bc_new_tokens_inherit(struct bc_enrolment *enrolment, const struct bc_volume *volume)
{
	struct bc_new_tokens *tokens = enrolment->tokens;
	int err, number = (int)tokens->params.renew_slot;
	const struct bc_slot *slot = &volume->keys->sealed.slots[number];
	const struct bc_profile *profile = &volume->header.profiles[slot->profile];
	uint8_t added = tokens->record.factors;

	if (slot->kind != BC_KEY_TOKEN)
		return bc_fail(-ESRCH, "%s: key slot %d holds no token key; see {bcs_list_keys()}",
			       volume->device->path, number);
	err = bc_volume_token_record(volume, number, &tokens->record);
	if (err)
		return err;
	if (bc_token_needs(&tokens->record, BC_FACTOR_FILE) && !(added >> BC_FACTOR_FILE & 1))
		return bc_fail(
			-EINVAL,
			"%s: key slot %d needs a file too; name that with {new_key.factor_file}",
			volume->device->path, number);
	if (tokens->params.tang_thumbprint)
		err = bc_refuse_setting(!bc_token_needs(&tokens->record, BC_FACTOR_TANG), "{tang_thumbprint}", "to a key that needs no server") ?:
			      take_thumbprint(&tokens->record.tang, tokens->params.tang_thumbprint);
	if (err)
		return err;
	if (tokens->default_costs && tokens->record.factors >> BC_TOKEN_KINDS)
		enrolment->key.kdf = (struct bc_kdf_request){ .algorithm = profile->algorithm,
							      .iterations = profile->iterations,
							      .memory_kib = profile->memory_kib,
							      .lanes = profile->lanes };
	tokens->record.factors |= added;
	enrolment->key.slot = number;
	if (!enrolment->params.key_label)
		memcpy(enrolment->key.description.label, slot->label, sizeof(slot->label));
	return 0;
}
