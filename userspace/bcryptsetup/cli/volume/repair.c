// SPDX-License-Identifier: GPL-2.0-or-later
/* `check` and `repair`. */
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/output.h"
#include "cli/volume/describe.h"
#include "cli/volume/unlock.h"
#include "cli/volume/verbs.h"
#include "base/error.h"
#include "base/text.h"
#include "lib/volume/change.h"
#include "lib/volume/other_content.h"
#include "lib/volume/scan.h"

static struct cli_option opt_scan = {
	.name = "scan",
	.help = "search the whole device for bands",
};

/* Only then is finishing the job the right advice. */
static bool is_ended(const struct bc_volume *volume)
{
	for (unsigned int i = 0; i < volume->band_count; i++)
		if (volume->bands[i]->class == BC_HEADER_DAMAGED ||
		    (volume->bands[i]->ours && volume->bands[i]->header.state == BC_STATE_LIVE))
			return false;
	return true;
}

static int print_health(const struct bc_volume *volume)
{
	unsigned int good = bc_volume_count_bands(volume, BC_BAND_GOOD);
	bool wipe_pending = volume->header.wipes[0].length && !volume->header.backup;
	json_object *report = json_object_new_object();
	int err;

	cli_report_bool(report, "healthy", good == BC_BANDS);
	cli_report_bool(report, "authenticated", volume->keys);
	cli_describe_bands(report, volume);
	err = cli_report_print(report);
	if (!err && bc_volume_check_no_remnant(volume))
		return -EBADMSG;
	if (!err && good < BC_BANDS)
		return bc_fail(-EBADMSG, "%s: %u of the 4 bands %s attention; run `bcryptsetup %s`",
			       volume->device->path, BC_BANDS - good, good == 3 ? "needs" : "need",
			       is_ended(volume) ? "erase" : "repair");
	if (wipe_pending)
		bc_warn("%s: a resize was interrupted; run it again", volume->device->path);
	return err;
}

static int run_check(const struct cli_call *call)
{
	struct bc_volume *volume;
	int err = cli_volume_load(&volume, call->operands[0], BC_DEVICE_READ);

	if (!err && cli_key_given() && !bc_volume_partly_erased(volume))
		err = cli_volume_unlock_as(volume, &(struct cli_unlocking){ .no_warning = true });
	else if (!err)
		cli_warn_of_unused_key_options();
	return cli_volume_close(volume, err ?: print_health(volume));
}

const struct cli_verb verb_check = {
	.name = "check",
	.operands = "DEV",
	.summary = "report each band as good, stale or damaged",
	.details =
		"Exits 0 only if all four are good, and 4 otherwise. It needs no key, but given a "
		"key file it also finds a header that was changed on purpose.",
	.example = "bcryptsetup check /dev/sdb1",
	.options = CLI_OPTIONS(&opt_json, &opt_header, CLI_UNLOCK_OPTIONS),
	.run = run_check,
};

static int mend(struct bc_volume *volume)
{
	const char *path = volume->device->path;
	int err = bc_volume_check_changeable(volume);
	unsigned int bad;

	if (!err && !bc_volume_is_swap(volume))
		err = cli_volume_unlock_as(volume, &(struct cli_unlocking){ .no_warning = true });
	else if (!err)
		cli_warn_of_unused_key_options();
	if (err)
		return err;
	bad = BC_BANDS - bc_volume_count_bands(volume, BC_BAND_GOOD);
	err = bc_volume_repair(volume);
	if (err)
		return err;
	if (bc_volume_count_bands(volume, BC_BAND_GOOD) < BC_BANDS)
		return bc_fail(
			-EIO,
			"%s: a band does not read back as it was written; copy the volume to "
			"another device",
			path);
	if (opt_json.given)
		return print_health(volume);
	if (bad)
		printf("%u band%s repaired; all 4 are good\n", bad, bad == 1 ? "" : "s");
	else
		puts("all 4 bands are good");
	return 0;
}

/* The first bands name the volume, and they may be those of another than the one that was found. */
static int check_is_found(const struct bc_volume *volume, const struct bc_finding *finding)
{
	if (!finding || !memcmp(volume->header.volume_id, finding->volume_id, BC_ID_SIZE))
		return 0;
	return bc_fail(
		-EEXIST,
		"%s starts with another volume than %s; to rescue that one, copy the device, "
		"zero the first 2 MiB of the copy, and scan it",
		volume->device->path, finding->uuid);
}

/* @finding is what a scan chose, or NULL. */
static int repair(const char *name, const struct bc_finding *finding)
{
	struct bc_volume_access access = { .window.length = finding ? finding->window.length : 0,
					   .repair = true,
					   .header_only = opt_header.given };
	struct bc_volume *volume = NULL;
	struct bc_device *device;
	int err = cli_bands_open(&device, name, BC_DEVICE_WRITE);

	if (!err)
		err = cli_volume_read_as(&volume, device, access);
	if (!err)
		err = check_is_found(volume, finding) ?: mend(volume);
	bc_volume_free(volume);
	bc_device_close(device);
	return err;
}

/* @name as one word for a shell, in @out if it needs quotes. */
static const char *shell_word(const char *name, char *out, size_t size)
{
	size_t used = 0;

	if (!name[strcspn(name, " \t\n!\"#$&'()*;<>?[\\]`{|}~")])
		return name;
	out[used++] = '\'';
	for (; *name && used + sizeof("'\\'''") <= size; name++)
		used += sprintf(out + used, *name == '\'' ? "'\\%c'" : "%c", *name);
	sprintf(out + used, "'");
	return out;
}

static void describe_finding(json_object *report, const struct bc_finding *finding,
			     const char *name)
{
	const struct bc_range *window = &finding->window;
	char partition[48], command[BC_MESSAGE_MAX];

	snprintf(partition, sizeof(partition), "%" PRIu64 ":%" PRIu64, window->offset / BC_SECTOR,
		 window->length / BC_SECTOR);
	if (window->offset)
		snprintf(command, sizeof(command),
			 "bcryptsetup export --partition %s %s rescued.img", partition, name);
	else
		snprintf(command, sizeof(command), "bcryptsetup repair --scan --uuid %s %s",
			 finding->uuid, name);
	cli_report_text(report, "uuid", finding->uuid);
	cli_report_text(report, "label", finding->label);
	cli_report_number(report, "start_bytes", window->offset);
	cli_report_number(report, "length_bytes", window->length);
	cli_report_text(report, "partition", partition);
	cli_report_number(report, "bands_found", __builtin_popcount(finding->bands));
	cli_report_text(report, "next", command);
}

static int print_findings(const struct bc_findings *findings, const char *name)
{
	char quoted[PATH_MAX];
	int err = 0;

	name = shell_word(name, quoted, sizeof(quoted));
	if (opt_json.given) {
		json_object *report = json_object_new_object(), *found;

		cli_report_bool(report, "healthy", false);
		found = cli_report_array(report, "found");
		for (unsigned int i = 0; i < findings->count; i++)
			describe_finding(cli_report_object(found, NULL), &findings->list[i], name);
		return cli_report_print(report);
	}
	for (unsigned int i = 0; !err && i < findings->count; i++) {
		json_object *report = json_object_new_object();

		describe_finding(report, &findings->list[i], name);
		fputs(i ? "\n" : "", stdout);
		err = cli_report_print(report);
	}
	fflush(stdout);
	cli_note("nothing was written; put the rescued copy on another disk, or use the same "
		 "range with `open --readonly --partition`");
	return err;
}

static void keep_chosen(struct bc_findings *findings)
{
	unsigned int kept = 0;

	for (unsigned int i = 0; i < findings->count; i++)
		if (!opt_uuid.given || !strcasecmp(opt_uuid.text, findings->list[i].uuid))
			findings->list[kept++] = findings->list[i];
	findings->count = kept;
}

static int scan(const char *name)
{
	struct bc_findings findings;
	struct bc_content content;
	struct bc_device *device;
	int err = cli_bands_open(&device, name, BC_DEVICE_READ);

	if (!err)
		err = bc_volume_scan(device, &findings);
	cli_progress_end();
	if (!err)
		content = bc_content_find(device);
	bc_device_close(device);
	if (err)
		return err;
	keep_chosen(&findings);
	if (!findings.count && opt_uuid.given)
		return bc_fail(-ENODEV,
			       "%s has no band with that UUID; leave --uuid out to see what it has",
			       name);
	/* The scan sees only intact headers, and salvage may yet succeed. */
	if (!findings.count) {
		err = repair(name, NULL);
		if (err == -ENODEV)
			return bc_fail_as(BCS_NOT_A_VOLUME,
					  "%s %s, and has no band anywhere; if it was a dm-bcrypt "
					  "volume, only a header backup can help",
					  name, content.text);
		return err;
	}
	/* Where there is any doubt about whose device this is, write nothing. */
	if (findings.count > 1 || findings.list[0].window.offset)
		return print_findings(&findings, name);
	return repair(name, &findings.list[0]);
}

static int run_repair(const struct cli_call *call)
{
	if (opt_uuid.given && !opt_scan.given)
		return bc_fail(-EINVAL,
			       "--uuid chooses among what --scan finds, so it needs --scan");
	if (!opt_scan.given)
		return repair(call->operands[0], NULL);
	return cli_options_refuse(CLI_OPTIONS(&opt_header), "with --scan, which looks for attached bands") ?:
		       scan(call->operands[0]);
}

const struct cli_verb verb_repair = {
	.name = "repair",
	.operands = "DEV",
	.summary = "restore all four bands from what is left",
	.details =
		"Any one key restores them all. --scan finds the bands of a device that has grown "
		"since, or of a partition whose table is lost; for a partition it only prints "
		"where it is and what to do next.",
	.example = "bcryptsetup repair /dev/sdb1\n"
		   "bcryptsetup repair --scan /dev/sdb",
	.options = CLI_OPTIONS(&opt_scan, &opt_uuid, &opt_json, &opt_header, &opt_force,
			       CLI_UNLOCK_OPTIONS),
	.run = run_repair,
};
