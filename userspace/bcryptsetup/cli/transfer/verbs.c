// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/transfer/verbs.h"

static const struct cli_verb *const verbs[] = { &verb_export, &verb_import, &verb_adopt,
						&verb_to_luks, NULL };

const struct cli_family cli_transfer_family = { "Moving data and converting headers", verbs };
