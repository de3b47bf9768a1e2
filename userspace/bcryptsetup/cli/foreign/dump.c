// SPDX-License-Identifier: GPL-2.0-or-later
/* `dump` for other systems' volumes, with the field names that our own have. */
#include "cli/device.h"
#include "cli/foreign/foreign.h"
#include "cli/key_dump.h"
#include "base/error.h"

void cli_foreign_describe(json_object *report, const struct bc_layout *layout, size_t key_size)
{
	cli_report_text(report, "type", layout->type);
	cli_report_text(report, "uuid", layout->uuid[0] ? layout->uuid : NULL);
	cli_report_text(report, "label", "");
	cli_report_text(report, "cipher", layout->cipher[0] ? layout->cipher : NULL);
	cli_report_number(report, "key_bits", key_size * 8);
	cli_report_number(report, "sector_size", layout->sector_size);
	cli_report_number(report, "iv_offset", layout->iv_offset);
	cli_report_number(report, "iv_unit",
			  layout->iv_large_sectors ? layout->sector_size : BC_SECTOR);
	cli_report_number(report, "data_offset_bytes", layout->offset);
	cli_report_number_if_any(report, "data_size_bytes", layout->size);
	cli_report_number_if_any(report, "size_bytes", layout->size);
}

static int dump(const struct cli_foreign *format, struct bc_device *header, struct bc_device *data)
{
	const struct cli_foreign_job job = { header, data, .may_delegate = true };
	json_object *report = json_object_new_object();
	struct bc_layout layout = { 0 };
	int err = 0;

	if (opt_dump_volume_key.given || !format->describe)
		err = format->unlock(&job, &layout);
	if (!err && opt_dump_volume_key.given && !layout.key.size)
		err = bc_fail(-EINVAL, "a %s volume has no key but its key file; leave out --%s",
			      format->title, opt_dump_volume_key.name);
	if (!err && format->describe)
		err = format->describe(&job, report);
	else if (!err)
		cli_foreign_describe(report, &layout, layout.key.size);
	if (err)
		json_object_put(report);
	else
		err = cli_key_dump_print(report, layout.key.data, layout.key.size);
	bc_layout_clear(&layout);
	return err;
}

int cli_foreign_dump(const char *name, bool *done)
{
	struct bc_device *header, *data = NULL;
	const struct cli_foreign *format = NULL;
	int err = cli_device_open(&header, opt_header.text ?: name, BC_DEVICE_READ);

	if (!err)
		err = cli_foreign_choose(&format, header);
	if (!err && format && opt_header.given)
		err = cli_device_open(&data, name, BC_DEVICE_READ);
	if (!err && format)
		err = dump(format, header, data ?: header);
	bc_device_close(data);
	bc_device_close(header);
	*done = format;
	return err;
}
