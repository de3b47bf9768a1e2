// SPDX-License-Identifier: GPL-2.0-or-later
/* `dump` and `probe`: what a header says. */
#include "cli/foreign/foreign.h"
#include "cli/key_dump.h"
#include "cli/volume/describe.h"
#include "cli/volume/unlock.h"
#include "cli/volume/verbs.h"
#include "base/error.h"
#include "base/text.h"

#define EXIT_NOT_OURS 4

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

static void describe_identity(json_object *report, const struct bc_volume *volume)
{
	const struct bc_header *header = &volume->header;
	char text[BC_UUID_TEXT_SIZE];

	cli_report_text(report, "type", bc_volume_is_swap(volume) ? "swap" : "bcrypt");
	cli_report_number(report, "version", header->version);
	bc_uuid_text(text, header->uuid);
	cli_report_text(report, "uuid", text);
	cli_report_text(report, "label", header->label);
	bc_hex(text, header->volume_id, BC_ID_SIZE);
	cli_report_text(report, "volume_id", text);
	cli_report_text(report, "kind", kind_name(header->kind, header->backup));
	cli_report_text(report, "state", state_name(header->state));
	cli_report_number(report, "sequence", header->sequence);
	cli_report_bool(report, "authenticated", volume->keys);
}

static void describe_data(json_object *report, const struct bc_header *header)
{
	static const char *const flag_names[] = { "discards", "unfinished", "adopted" };
	char cipher[BC_SUITE_NAME_SIZE];
	json_object *flags;

	if (header->kind != BC_KIND_SWAP)
		bc_suite_name(&header->suite, cipher);
	cli_report_text(report, "cipher", header->kind != BC_KIND_SWAP ? cipher : NULL);
	cli_report_number(report, "key_bits", header->suite.key_size * 8);
	cli_report_number(report, "sector_size", header->sector_size);
	cli_report_number(report, "iv_offset", header->iv_offset);
	cli_report_number(report, "iv_unit", header->iv_unit);
	cli_report_text(report, "integrity", header->integrity ? BC_INTEGRITY_NAME : NULL);
	cli_report_number(report, "data_offset_bytes", header->data_offset);
	cli_report_number(report, "data_size_bytes", header->cleartext_size);
	cli_report_number(report, "data_area_bytes", header->data_size);
	cli_report_number(report, "size_bytes", header->cleartext_size);
	cli_report_number(report, "volume_size_bytes", header->volume_size);
	flags = cli_report_array(report, "flags");
	for (size_t i = 0; i < ARRAY_SIZE(flag_names); i++)
		if (header->flags >> i & 1)
			cli_report_text(flags, NULL, flag_names[i]);
}

static int print_header(const struct bc_volume *volume)
{
	json_object *profiles, *report = json_object_new_object();
	const struct bc_header *header = &volume->header;

	describe_identity(report, volume);
	describe_data(report, header);
	profiles = cli_report_array(report, "profiles");
	for (size_t i = 0; i < BC_PROFILES; i++)
		if (header->profiles[i].algorithm)
			cli_describe_profile(cli_report_object(profiles, NULL),
					     &header->profiles[i]);
	cli_describe_bands(report, volume);
	return cli_key_dump_print(report, volume->keys ? volume->keys->sealed.volume_key : NULL,
				  header->suite.key_size);
}

static int run_dump(const struct cli_call *call)
{
	struct bc_volume *volume;
	bool done;
	int err;

	cli_key_dump_prepare();
	err = cli_foreign_dump(call->operands[0], &done);
	if (err || done)
		return err;
	/* Meant as a destination, it would unlock the volume, and the key would be printed. */
	if (opt_dump_volume_key.given && opt_volume_key_file.given)
		return bc_fail(-EEXIST, "%s already exists; name a new file for the volume key",
			       opt_volume_key_file.text);
	err = cli_volume_load(&volume, call->operands[0], BC_DEVICE_READ);
	if (!err && (opt_dump_volume_key.given || cli_key_given())) {
		err = cli_volume_unlock(volume);
	} else if (!err) {
		cli_warn_of_unused_key_options();
		if (!opt_force.given && bc_volume_check_no_remnant(volume))
			bc_warn("%s", bc_error_message());
	}
	return cli_volume_close(volume, err ?: print_header(volume));
}

const struct cli_verb verb_dump = {
	.name = "dump",
	.alias = "luksDump",
	.operands = "DEV",
	.summary = "show a volume's header",
	.details =
		"No key is needed, but without one nothing shown is authenticated. With "
		"--dump-volume-key, a --volume-key-file that does not exist yet gets the raw key.",
	.example = "bcryptsetup dump /dev/sdb1 --json",
	.options = CLI_OPTIONS(&opt_json, &opt_header, &opt_partition, &opt_dump_volume_key,
			       &opt_force, CLI_UNLOCK_OPTIONS, CLI_FOREIGN_OPTIONS),
	.run = run_dump,
};

static int print_identity(const struct bc_identity *identity)
{
	static const char *const conditions[] = {
		[BC_HEADER_ABSENT] = "absent",	 [BC_HEADER_DAMAGED] = "damaged",
		[BC_HEADER_INVALID] = "invalid", [BC_HEADER_UNSUPPORTED] = "newer",
		[BC_HEADER_NEWER] = "newer",	 [BC_HEADER_VALID] = "valid",
	};
	json_object *report = json_object_new_object();
	bool valid = identity->class == BC_HEADER_VALID;

	cli_report_bool(report, "ours", identity->class != BC_HEADER_ABSENT);
	cli_report_text(report, "header", conditions[identity->class]);
	cli_report_text(report, "uuid", valid ? identity->uuid : NULL);
	cli_report_text(report, "label", valid ? identity->label : NULL);
	cli_report_text(report, "kind", valid ? kind_name(identity->kind, identity->backup) : NULL);
	cli_report_text(report, "state", valid ? state_name(identity->state) : NULL);
	return cli_report_print(report);
}

static int run_probe(const struct cli_call *call)
{
	struct bc_identity identity;
	struct bc_device *device;
	int err = cli_bands_open(&device, call->operands[0], BC_DEVICE_READ);

	if (!err)
		err = bc_volume_identify_thoroughly(device, &identity);
	bc_device_close(device);
	/* Scripts format what gives 4, so only "looked, and found nothing" may give that. */
	if (err)
		return -EIO;
	if (opt_json.given)
		err = print_identity(&identity);
	return err ?: identity.class == BC_HEADER_ABSENT ? EXIT_NOT_OURS : 0;
}

const struct cli_verb verb_probe = {
	.name = "probe",
	.operands = "DEV",
	.summary = "tell by the exit code whether a device is one of ours",
	.details =
		"Exits 0 if it is, even damaged, erased or newer; 4 if it is not; and 1 if it is "
		"missing or cannot be read. It needs no key. Before it gives 4, it searches for up to five "
		"seconds for a volume that has lost its start on a device that has grown.",
	.example = "bcryptsetup probe /dev/sdb1 && echo encrypted",
	.options = CLI_OPTIONS(&opt_json, &opt_header),
	.run = run_probe,
};
