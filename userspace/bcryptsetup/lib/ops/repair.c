// SPDX-License-Identifier: GPL-2.0-or-later
/* Checking the four bands, and restoring them. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "lib/ops/load.h"
#include "lib/volume/other_content.h"
#include "lib/volume/records.h"
#include "lib/volume/scan.h"

/* Only then is finishing the job the right advice. */
static bool is_ended(const struct bc_volume *volume)
{
	for (unsigned int i = 0; i < volume->band_count; i++)
		if (volume->bands[i]->class == BC_HEADER_DAMAGED ||
		    (volume->bands[i]->ours && volume->bands[i]->header.state == BC_STATE_LIVE))
			return false;
	return true;
}

static json_object *describe_health(const struct bc_volume *volume)
{
	json_object *report = json_object_new_object();

	bc_report_bool(report, "healthy", !bc_volume_count_bad_bands(volume));
	bc_report_bool(report, "authenticated", volume->keys);
	bc_describe_bands(report, volume);
	return report;
}

static int judge_health(const struct bc_volume *volume)
{
	unsigned int bad = bc_volume_count_bad_bands(volume);

	if (bc_volume_check_no_remnant(volume))
		return -EBADMSG;
	if (bad)
		return bc_fail(-EBADMSG,
			       "%s: %u of the 4 bands (header copies) %s attention; run %s",
			       volume->device->path, bad, bad == 1 ? "needs" : "need",
			       bc_words_of(is_ended(volume) ? "{bcs_erase()}" : "{bcs_repair()}"));
	if (volume->header.wipes[0].length && !volume->header.backup)
		bc_warn("%s: a resize was interrupted; run it again", volume->device->path);
	return 0;
}

/* The state of the bands is the subject here, so it needs no warning. */
static int unlock_quietly(const struct bc_request *request, struct bc_volume *volume, bool needed)
{
	struct bc_unlocking how = bc_bcrypt_unlocking(request, volume);

	how.no_warning = true;
	if (!needed)
		bc_bcrypt_ignore_key(request);
	return needed ? bc_keys_unlock(&how) : 0;
}

static int check(const struct bc_request *request, char **json)
{
	struct bc_volume *volume;
	int err = bc_load_volume(request, &volume, BC_DEVICE_READ);

	if (!err)
		err = unlock_quietly(request, volume,
				     bc_key_is_offered(request->key) &&
					     !bc_volume_partly_erased(volume));
	if (!err)
		err = bc_report_give(describe_health(volume), json, 0) ?: judge_health(volume);
	return bc_unload_volume(volume, err);
}

enum bcs_status bcs_check(struct bcs_volume *volume, struct bcs_key *key, char **json)
{
	BC_GIVE(json, NULL);
	return BC_VOLUME_CALL(volume, key, 0, 0, check(request, json));
}

static int mend(const struct bc_request *request, struct bc_volume *volume, char **json)
{
	int err = bc_volume_check_changeable(volume) ?:
			  unlock_quietly(request, volume, !bc_volume_is_swap(volume));
	json_object *report;
	unsigned int bad;

	if (err)
		return err;
	bad = bc_volume_count_bad_bands(volume);
	err = bc_volume_repair(volume) ?: bc_volume_spread_record(volume);
	if (err)
		return err;
	if (bc_volume_count_bad_bands(volume))
		return bc_fail(-EIO,
			       "%s: a band does not read back as it was written; copy the volume "
			       "to another device",
			       volume->device->path);
	if (bc_first_band(&volume->header) &&
	    volume->header.volume_size != ROUND_DOWN(volume->device->size, BC_BAND_SIZE))
		return bc_fail(
			-ENODEV,
			"%s was enlarged while half-converted, and its only bands are no longer "
			"at its end; cut it to %" PRIu64 " bytes again",
			volume->device->path, volume->header.volume_size);
	report = describe_health(volume);
	bc_report_number(report, "repaired", bad);
	return bc_report_give(report, json, 0);
}

/* The first bands name the volume, and they may be those of another than the one that was found. */
static int check_is_found(const struct bc_volume *volume, const struct bc_finding *finding)
{
	if (!finding || !memcmp(volume->header.volume_id, finding->volume_id, BC_ID_SIZE))
		return 0;
	return bc_fail(-EEXIST,
		       "%s starts with another volume than %s; to rescue that one, copy the "
		       "device, zero the first 2 MiB of the copy, and scan it",
		       volume->device->path, finding->uuid);
}

/* @finding is what a scan chose, or NULL. */
static int repair(const struct bc_request *request, const struct bc_finding *finding, char **json)
{
	struct bc_volume_access access = { .window.length = finding ? finding->window.length : 0,
					   .repair = true,
					   .header_only = request->volume.header };
	struct bc_volume *volume = NULL;
	struct bc_device *device;
	int err = bc_load_bands(request, &device, BC_DEVICE_WRITE);

	if (!err)
		err = bc_bcrypt_read_as(request, &volume, device, access);
	if (!err)
		err = check_is_found(volume, finding) ?: mend(request, volume, json);
	bc_volume_free(volume);
	bc_device_close(device);
	return err;
}

enum bcs_status bcs_repair(struct bcs_volume *volume, struct bcs_key *key, unsigned int flags,
			   char **json)
{
	BC_GIVE(json, NULL);
	return BC_VOLUME_CALL(volume, key, flags, BCS_FORCE, repair(request, NULL, json));
}

static int report_findings(const struct bc_findings *findings, char **json)
{
	json_object *report = json_object_new_object(), *rows;

	bc_report_bool(report, "healthy", false);
	rows = bc_report_array(report, "found");
	for (unsigned int i = 0; i < findings->count; i++) {
		const struct bc_finding *finding = &findings->list[i];
		const struct bc_range *window = &finding->window;
		json_object *row = bc_report_object(rows, NULL);

		bc_report_text(row, "uuid", finding->uuid);
		bc_report_text(row, "label", finding->label);
		bc_report_number(row, "start_bytes", window->offset);
		bc_report_number(row, "length_bytes", window->length);
		bc_report_text(row, "partition",
			       bc_words("%" PRIu64 ":%" PRIu64, window->offset / BC_SECTOR,
					window->length / BC_SECTOR));
		bc_report_number(row, "bands_found", __builtin_popcount(finding->bands));
	}
	return bc_report_give(report, json, 0);
}

static void keep_chosen(struct bc_findings *findings, const char *uuid)
{
	unsigned int kept = 0;

	for (unsigned int i = 0; i < findings->count; i++)
		if (!uuid || !strcasecmp(uuid, findings->list[i].uuid))
			findings->list[kept++] = findings->list[i];
	findings->count = kept;
}

static int scan(const struct bc_request *request, const char *uuid, char **json)
{
	const char *name = request->volume.device;
	struct bc_findings findings;
	struct bc_content content;
	struct bc_device *device = NULL;
	int err = bc_refuse_setting(request->volume.header, "{header}",
				    "to a scan, which looks for bands on the device itself");

	if (!err)
		err = bc_load_bands(request, &device, BC_DEVICE_READ);
	if (!err)
		err = bc_volume_scan(device, &findings);
	if (!err)
		content = bc_content_find(device);
	bc_device_close(device);
	if (err)
		return err;
	keep_chosen(&findings, uuid);
	if (!findings.count && uuid)
		return bc_fail(-ENODEV,
			       "%s has no band with that UUID; leave {uuid} out to see what it has",
			       name);
	/* The scan sees only intact headers, and salvage may yet succeed. */
	if (!findings.count) {
		err = repair(request, NULL, json);
		if (err == -ENODEV)
			return bc_fail_as(BCS_NOT_A_VOLUME,
					  "%s %s, and has no band anywhere; if it was a dm-bcrypt "
					  "volume, only a header backup can help",
					  name, content.text);
		return err;
	}
	/* Where there is any doubt about whose device this is, write nothing. */
	if (findings.count > 1 || findings.list[0].window.offset)
		return report_findings(&findings, json);
	return repair(request, &findings.list[0], json);
}

enum bcs_status bcs_scan(struct bcs_volume *volume, struct bcs_key *key, const char *uuid,
			 unsigned int flags, char **json)
{
	BC_GIVE(json, NULL);
	return BC_VOLUME_CALL(volume, key, flags, BCS_FORCE, scan(request, uuid, json));
}
