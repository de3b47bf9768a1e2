// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/mapping/open.h"

#include <stdio.h>
#include <string.h>

#include "cli/mapping/status.h"
#include "cli/mapping/verbs.h"
#include "base/error.h"
#include "base/text.h"
#include "lib/mapping/backends.h"
#include "lib/mapping/swap_and_root.h"

struct cli_option opt_readonly = {
	.name = "readonly",
	.letter = 'r',
	.help = "allow no writes",
};
struct cli_option opt_backend = {
	.name = "backend",
	.kind = CLI_TEXT,
	.value_name = "BACKEND",
	.choices = "bcrypt|crypt|fuse",
	.help = "use this back end, not the first that works",
};
static struct cli_option opt_test_passphrase = {
	.name = "test-passphrase",
	.help = "only check the secret; map nothing",
};

#define COPIES_MAX 99

/* A copy has the UUID of its original, and gets a number after it. */
static void choose_name(const struct cli_source *source, char name[BC_NAME_MAX])
{
	size_t length;

	if (!source->layout.uuid[0] ||
	    !bc_text_format(name, BC_NAME_MAX, "bcrypt-%s", source->layout.uuid))
		bc_text_format(name, BC_NAME_MAX, "bcrypt-%s-%jx-%jx", source->layout.type,
			       (uintmax_t)source->device->devno, (uintmax_t)source->device->inode);
	length = strlen(name);
	for (int copy = 2; copy <= COPIES_MAX && bc_mapping_check_name(name) == -EBUSY; copy++)
		bc_text_format(name + length, BC_NAME_MAX - length, "-%d", copy);
}

static int map(struct cli_source *source, struct bc_open_request *request,
	       struct bc_mapping *mapping)
{
	if (opt_allow_discards.given)
		source->layout.allow_discards = true;
	request->device = source->device;
	request->layout = &source->layout;
	request->read_only = source->read_only;
	return bc_mapping_open(request, mapping);
}

/* Start its watcher. If it must not have a timeout, close it again. */
static int guard(const struct bc_mapping *mapping)
{
	bool expires = mapping->timeouts.key || mapping->timeouts.idle;
	int err = expires ? bc_hazard_check_timeout(mapping, opt_force.given) : 0;

	if (!err && (expires || (mapping->backend == &bc_backend_fuse && mapping->devno)))
		err = cli_watch_start(mapping);
	return err ? bc_mapping_abandon(mapping, err) : 0;
}

int cli_open(const char *device, const char *name, struct bc_mapping *mapping)
{
	char default_name[BC_NAME_MAX];
	struct bc_open_request request = {
		.name = name ? name : default_name,
		.backend = opt_backend.text,
	};
	struct cli_source source = { 0 };
	int err;

	bc_mapping_tidy();
	err = cli_timeout_read(&request.timeouts);
	if (!err && name)
		err = bc_mapping_check_name(name);
	if (!err)
		err = cli_source_unlock_to_map(&source, device,
					       opt_readonly.given ? CLI_SOURCE_READ :
								    CLI_SOURCE_WRITE_IF_ABLE);
	if (!err) {
		choose_name(&source, default_name);
		err = map(&source, &request, mapping);
	}
	cli_source_release(&source);
	return err ?: guard(mapping);
}

static int test_passphrase(const char *device)
{
	struct cli_source source = { 0 };
	static const char when[] = "with --test-passphrase";
	int err = cli_options_refuse(CLI_OPTIONS(&opt_persistent), when);

	if (err)
		return err;
	cli_options_warn(
		CLI_OPTIONS(&opt_backend, &opt_allow_discards, CLI_TIMEOUT_OPTIONS, &opt_json),
		when);
	if (opt_type.given &&
	    (!strcmp(opt_type.text, "plain") || !strcmp(opt_type.text, "loopaes")))
		return bc_fail(-EINVAL,
			       "a %s volume takes any passphrase, so none can be tested; "
			       "open it with --readonly and look at the data",
			       opt_type.text);
	cli_tokens_withheld = "with --test-passphrase, unless --token-only is given";
	err = cli_source_unlock_to_map(&source, device, CLI_SOURCE_KEY);
	cli_source_release(&source);
	return err;
}

static int run_open(const struct cli_call *call)
{
	const char *name = call->operands[1];
	struct bc_mapping mapping;
	int err;

	if (opt_test_passphrase.given)
		return test_passphrase(call->operands[0]);
	err = cli_open(call->operands[0], name, &mapping);
	if (err)
		return err;
	/* Say where it is, unless the caller can know. */
	if (opt_json.given)
		err = cli_status_print(&mapping);
	else if (!name || !bc_text_after(mapping.path, "/dev/mapper/"))
		puts(mapping.path);
	if (!err && fflush(stdout))
		err = bc_fail(-EIO, "cannot write to standard output, so %s is closed again",
			      mapping.device);
	return err ? bc_mapping_abandon(&mapping, err) : 0;
}

const struct cli_verb verb_open = {
	.name = "open",
	.alias = "luksOpen",
	.operands = "DEV [NAME]",
	.summary = "unlock a volume and map its cleartext",
	.details =
		"The cleartext appears at /dev/mapper/NAME, or for an ordinary user as a file "
		"whose path is printed. With no NAME, the name is bcrypt-<uuid>, with -2 and so on for copies, and the path is "
		"printed. The first back end that works is used: bcrypt (our module), crypt "
		"(stock dm-crypt, or our module under its name), then fuse. A write-protected device opens read-only. "
		"LUKS2's tokens are tried before a passphrase is asked for, unless a secret is supplied.",
	.example = "bcryptsetup open /dev/sdb1 data\n"
		   "bcryptsetup open --readonly --key-file disk.key vault.img",
	.options = CLI_OPTIONS(CLI_OPEN_OPTIONS, &opt_test_passphrase, &opt_json),
	.run = run_open,
};
