// SPDX-License-Identifier: GPL-2.0-or-later
/* `status` and `list`. */
#include <string.h>

#include "cli/library.h"

static int run_status(struct cli_call *call)
{
	int err = cli_take_mapping(call);

	if (err)
		return err;
	return cli_check_and_print(call, bcs_mapping_describe(call->mapping, &call->json));
}

const struct cli_verb verb_status = {
	.name = "status",
	.operands = "NAME",
	.summary = "show an open volume",
	.details =
		"NAME may also be the volume's device, or UUID=. The state is active, locked (the "
		"key is wiped) or disconnected (the device is gone). The module is dm-bcrypt or "
		"dm-crypt, as either can serve the crypt back end. The counters are in 512-byte "
		"sectors; dm-crypt keeps none. Exits 4 if the volume is not open.",
	.example = "bcryptsetup status data",
	.run = run_status,
};

static int run_list(struct cli_call *call)
{
	static const char *const columns[] = { "name",	 "state",      "backend",
					       "cipher", "size_bytes", "device" };
	enum bcs_status status = bcs_list(cli_context, &call->json);
	json_object *all, *rows;

	if (status || opt_json.given)
		return cli_check_and_print(call, status);
	all = json_tokener_parse(call->json);
	rows = all ? json_object_new_array() : NULL;
	for (size_t i = 0; rows && i < json_object_array_length(all); i++) {
		json_object *row = bc_report_object(rows, NULL);

		for (size_t j = 0; row && j < ARRAY_SIZE(columns); j++)
			json_object_object_add(
				row, columns[j],
				json_object_get(json_object_object_get(
					json_object_array_get_idx(all, i), columns[j])));
	}
	json_object_put(all);
	return cli_report_print(rows);
}

const struct cli_verb verb_list = {
	.name = "list",
	.summary = "list the open volumes",
	.details = "An ordinary user sees only those that they opened. The JSON is an array of "
		   "what `status` reports.",
	.example = "bcryptsetup list --json",
	.run = run_list,
};
