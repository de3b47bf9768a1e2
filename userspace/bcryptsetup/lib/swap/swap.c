// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/swap/swap.h"

#include <string.h>
#include <sys/swap.h>

#include "base/error.h"
#include "base/process.h"
#include "base/text.h"
#include "lib/device/claim.h"
#include "lib/device/holder.h"
#include "lib/codec/registry.h"
#include "lib/swap/check_device.h"
#include "lib/volume/create.h"

static int make_key(struct bc_layout *layout, const struct bc_swap_request *request)
{
	struct bc_suite suite;
	const char *fault = bc_suite_parse(&suite, request->cipher, request->key_size);

	if (fault)
		return bc_fail(-EINVAL, "cannot swap with %s: %s", request->cipher, fault);
	if (bc_suite_weakness(&suite))
		bc_warn("%s: %s", request->cipher, bc_suite_weakness(&suite));
	bc_suite_name(&suite, layout->cipher);
	return bc_secret_random(&layout->key, suite.key_size);
}

/* The header that the device should have. An old UUID and label stay unless they are replaced. */
static int plan_header(struct bc_volume_plan *plan, struct bc_layout *layout,
		       const struct bc_swap_survey *survey, const struct bc_swap_request *request)
{
	const struct bc_identity *old = &survey->identity;
	bool was_swap = old->class == BC_HEADER_VALID && old->kind == BC_KIND_SWAP;
	uint8_t uuid[BC_ID_SIZE];
	int err = bc_uuid_parse(uuid, request->uuid ? request->uuid : was_swap ? old->uuid : NULL);

	if (err)
		return err;
	bc_uuid_text(layout->uuid, uuid);
	*plan = (struct bc_volume_plan){
		.kind = BC_KIND_SWAP,
		.uuid = layout->uuid,
		.label = request->label ? request->label :
			 was_swap	? old->label :
					  "",
	};
	return 0;
}

static bool header_serves(const struct bc_swap_survey *survey, const struct bc_volume_plan *plan)
{
	return survey->ours && !strcmp(plan->uuid, survey->identity.uuid) &&
	       !strcmp(plan->label, survey->identity.label);
}

static int write_header(struct bc_device *device, const struct bc_volume_plan *plan,
			const struct bc_swap_survey *survey)
{
	const char *old_uuid = survey->signature.uuid;
	int err = bc_volume_create(NULL, device, plan, NULL);

	if (err || survey->ours)
		return err;
	if (!strcmp(survey->signature.type, "swap") || !strcmp(survey->signature.type, "swsuspend"))
		bc_warn("the old swap UUID %s%sis gone, so take it out of /etc/fstab and resume=; what "
			"was swapped before stays readable until it is overwritten",
			old_uuid, old_uuid[0] ? " " : "");
	bc_warn("hibernation cannot resume from %s, whose key is lost at power-off; it is now UUID=%s",
		device->path, plan->uuid);
	return 0;
}

static int swap_to(const struct bc_mapping *mapping)
{
	int err = bc_process_run((const char *const[]){ "mkswap", mapping->path, NULL });

	if (!err && swapon(mapping->path, mapping->layout.allow_discards ? SWAP_FLAG_DISCARD : 0))
		return bc_fail_errno("cannot swap to %s", mapping->path);
	return err;
}

static int take_over(struct bc_device *device, const struct bc_swap_request *request,
		     struct bc_layout *layout)
{
	struct bc_swap_survey survey;
	struct bc_volume_plan plan;
	struct bc_mapping mapping;
	int err = bc_swap_survey(&survey, device, request->consent);

	if (!err)
		err = plan_header(&plan, layout, &survey, request) ?:
			      bc_volume_check_plan(&plan, device->size);
	if (err)
		return err;
	layout->offset = BC_BAND_PAIR;
	layout->size = header_serves(&survey, &plan) ?
			       survey.data.length :
			       ROUND_DOWN(device->size, BC_BAND_SIZE) - 2 * BC_BAND_PAIR;

	/* Mapping writes nothing, so a cipher or kernel that does not work costs no data. */
	err = bc_mapping_open(&(struct bc_open_request){ .name = request->name,
							 .device = device,
							 .layout = layout,
							 .backend = request->backend },
			      &mapping);
	if (err)
		return err;
	if (!header_serves(&survey, &plan))
		err = write_header(device, &plan, &survey);
	if (!err)
		err = swap_to(&mapping);
	return err ? bc_mapping_abandon(&mapping, err) : 0;
}

int bc_swap_start(struct bc_device *device, const struct bc_swap_request *request)
{
	struct bc_layout layout = {
		.type = BC_SWAP_TYPE,
		.sector_size = request->sector_size,
		.allow_discards = request->allow_discards,
	};
	int err = bc_mapping_check_name(request->name);

	if (!err)
		err = make_key(&layout, request) ?: bc_device_claim(device);
	if (!err)
		err = take_over(device, request, &layout);
	bc_layout_clear(&layout);
	return err;
}

int bc_swap_stop(const struct bc_mapping *mapping)
{
	if (strcmp(mapping->type, BC_SWAP_TYPE) != 0 || !bc_holder_is_swap(mapping->devno) ||
	    !swapoff(mapping->path))
		return 0;
	if (errno == ENOMEM)
		return bc_fail(-ENOMEM,
			       "%s holds more than fits in memory; end some programs first",
			       mapping->name);
	return bc_fail_errno("cannot stop swapping to %s", mapping->path);
}
