/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef BC_CLI_TRANSFER_VERBS_H
#define BC_CLI_TRANSFER_VERBS_H

#include "cli/verb.h"

extern const struct cli_verb verb_export, verb_import, verb_adopt, verb_to_luks;

#endif
