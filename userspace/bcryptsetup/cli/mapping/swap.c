// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/swap/swap.h"

#include "cli/device.h"
#include "cli/mapping/open.h"
#include "cli/mapping/verbs.h"
#include "base/error.h"

static int run_swap(const struct cli_call *call)
{
	const struct bc_swap_request request = {
		.name = call->operands[1],
		.backend = opt_backend.text,
		.consent = opt_force.given ? BC_SWAP_ANY : BC_SWAP_UNUSED,
		.uuid = opt_uuid.text,
		.label = opt_label.text,
		.cipher = opt_cipher.text,
		.key_size = opt_key_size.number / 8,
		.sector_size = opt_sector_size.number,
		.allow_discards = opt_allow_discards.given,
	};
	struct bc_device *device;
	int err = cli_device_open(&device, call->operands[0], BC_DEVICE_WRITE);

	if (!err)
		err = bc_swap_start(device, &request);
	bc_device_close(device);
	return err;
}

const struct cli_verb verb_swap = {
	.name = "swap",
	.operands = "DEV NAME",
	.summary = "swap to a device under a fresh random key",
	.details =
		"The key is stored nowhere, so hibernation cannot use this swap. The device keeps "
		"a header with a UUID and a label, by which it is found again. The first use takes "
		"an old swap area or a blank device; anything else needs --force, and a volume with "
		"keys is refused. `close` undoes it.",
	.example = "bcryptsetup swap /dev/sda3 swap",
	.options = CLI_OPTIONS(&opt_cipher, &opt_key_size, &opt_sector_size, &opt_label, &opt_uuid,
			       &opt_allow_discards, &opt_backend, &opt_force),
	.run = run_swap,
};
