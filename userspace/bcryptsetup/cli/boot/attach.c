// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>
#include <unistd.h>

#include "cli/boot/agent.h"
#include "cli/boot/line.h"
#include "cli/boot/verbs.h"
#include "cli/device.h"
#include "cli/foreign/formats/tcrypt.h"
#include "cli/mapping/open.h"
#include "cli/output.h"
#include "cli/prompt.h"
#include "base/error.h"
#include "base/text.h"
#include "lib/boot/copy_files.h"
#include "lib/swap/swap.h"

#define DEFAULT_TRIES 3

static struct cli_option opt_ask = {
	.name = "ask",
	.kind = CLI_TEXT,
	.value_name = "AGENT",
	.choices = "systemd|plymouth",
	.help = "ask for the passphrase through this, not at the terminal",
};

static int attach_swap(const struct bc_tab_entry *entry)
{
	const struct bc_swap_request request = {
		.name = entry->name,
		.consent = BC_SWAP_OURS,
		.cipher = opt_cipher.text,
		.key_size = opt_key_size.number / 8,
		.sector_size = opt_sector_size.number,
		.allow_discards = opt_allow_discards.given,
	};
	struct bc_device *device;
	int err = cli_device_open(&device, entry->device, BC_DEVICE_WRITE);

	if (!err)
		err = bc_swap_start(device, &request);
	bc_device_close(device);
	return err;
}

static int open_entry(const struct bc_tab_entry *entry)
{
	struct bc_mapping mapping;

	return cli_open(entry->device, entry->name, &mapping);
}

static bool may_be_mistyped(const struct bc_tab_entry *entry, int err)
{
	if (entry->options[BC_TAB_TCRYPT])
		return cli_tcrypt_may_be_mistyped(err);
	return err == -EKEYREJECTED || err == -ENOKEY;
}

static int open_by_asking(const struct bc_tab_entry *entry)
{
	uint64_t tries = bc_tab_number(entry->options[BC_TAB_TRIES], DEFAULT_TRIES), used = 0;

	/* Plain mode takes any passphrase, and a wrong one gives garbage. */
	if (opt_ask.given)
		cli_agent_use(opt_ask.text, entry->name,
			      !entry->options[BC_TAB_PLAIN] && tries != 1);

	for (;;) {
		bool typed = !cli_agent_has_answer();
		int err = open_entry(entry);

		if (!may_be_mistyped(entry, err) || !cli_interactive())
			return err;
		if (typed && ++used == tries) {
			cli_hint_at_keyboard(err);
			return err;
		}
		if (typed) {
			cli_note("%s", bc_error_message());
			cli_agent_reject();
		}
	}
}

static bool is_fault_of_key(const struct bc_tab_entry *entry, int err)
{
	if (entry->key_file)
		return may_be_mistyped(entry, err) || err == -ENODATA || err == -ETIMEDOUT ||
		       access(entry->key_file, R_OK);
	/* A command can fail in any way but those of a device. */
	return err != -ENODEV && err != -EBUSY && err != -EBADMSG && err != -EPROTONOSUPPORT;
}

/* A lost key file or token need not stop the boot: the volume may have a passphrase too. */
static int ask_instead(const struct bc_tab_entry *entry, int err)
{
	if (!bc_tab_can_ask_instead(entry) || !(opt_ask.given || cli_interactive()))
		return err;
	bc_warn("%s; asking for a passphrase instead", bc_error_message());
	cli_tcrypt_use_passphrase_file(NULL);
	if (!entry->options[BC_TAB_TCRYPT])
		cli_option_forget(&opt_key_file);
	cli_option_forget(&opt_keyfile_offset);
	cli_option_forget(&opt_keyfile_size);
	cli_option_forget(&opt_key_command);
	return open_by_asking(entry);
}

static int attach_volume(struct bc_copies *copies, struct bc_tab_entry *entry)
{
	int err = bc_copies_fetch(copies, &entry->key_file, entry->name, "key");

	/* The tries are counted here, where 0 means no limit and shared passphrases are free. */
	opt_tries.number = 1;
	opt_timeout.number = bc_tab_number(entry->options[BC_TAB_TIMEOUT], 0);
	if (err)
		return ask_instead(entry, err);
	if (entry->tcrypt_key_file_count)
		cli_tcrypt_use_passphrase_file(entry->key_file);
	else if (entry->key_file)
		err = cli_option_set(&opt_key_file, entry->key_file);
	if (err)
		return err;
	/* TrueCrypt's key file goes with a passphrase, not in its place. */
	if ((entry->options[BC_TAB_TCRYPT] && !entry->tcrypt_key_file_count) ||
	    (!entry->key_file && !entry->options[BC_TAB_KEY_COMMAND]))
		return open_by_asking(entry);
	err = open_entry(entry);
	return err && is_fault_of_key(entry, err) ? ask_instead(entry, err) : err;
}

/* The files for which no passphrase can stand in. */
static int fetch_needs(struct bc_copies *copies, struct bc_tab_entry *entry)
{
	int err = bc_copies_fetch(copies, &entry->options[BC_TAB_HEADER], entry->name, "header");

	if (!err)
		err = bc_copies_fetch(copies, &entry->options[BC_TAB_FACTOR_FILE], entry->name,
				      "factor");
	for (size_t i = 0; !err && i < entry->tcrypt_key_file_count; i++) {
		char role[32];

		bc_text_format(role, sizeof(role), "key%zu", i + 1);
		err = bc_copies_fetch(copies, &entry->tcrypt_key_files[i], entry->name, role);
	}
	return err;
}

/* Whether the volume is open under its name, as after the initramfs. */
static bool is_attached(const struct bc_tab_entry *entry)
{
	struct bc_mapping mapping;
	struct bc_device *device;
	bool attached;

	if (bc_mapping_find(entry->name, &mapping) ||
	    cli_device_open(&device, entry->device, BC_DEVICE_READ))
		return false;
	attached = !bc_mapping_find_on(device, &mapping) && !strcmp(mapping.name, entry->name);
	bc_device_close(device);
	return attached;
}

static int fail_to_find(const struct bc_tab *tab, const char *name)
{
	for (size_t i = 0; i < tab->note_count; i++)
		if (tab->notes[i].verdict == BC_TAB_BAD && tab->notes[i].name &&
		    !strcmp(tab->notes[i].name, name))
			return bc_fail(-EINVAL, "%s", tab->notes[i].text);
	return bc_fail(-ENODEV, "%s has no line for %s; see `bcryptsetup check-tab`", tab->path,
		       name);
}

static int attach(const struct bc_tab *tab, const char *name)
{
	const struct bc_tab_entry *entry = bc_tab_find(tab, name);
	struct bc_copies copies = { 0 };
	struct bc_tab_entry line;
	int err;

	if (!entry)
		return fail_to_find(tab, name);
	for (size_t i = 0; i < tab->note_count; i++)
		if (tab->notes[i].line == entry->line)
			bc_warn("%s", tab->notes[i].text);
	if (is_attached(entry))
		return 0;
	line = *entry;
	err = fetch_needs(&copies, &line);
	if (!err && cli_line_apply(&line))
		err = bc_fail(-EINVAL, "%s:%u: %s", tab->path, line.line, bc_error_message());
	if (!err)
		err = line.options[BC_TAB_SWAP] ? attach_swap(&line) :
						  attach_volume(&copies, &line);
	bc_copies_drop(&copies);
	return err;
}

static int run_attach(const struct cli_call *call)
{
	struct bc_tab tab;
	int err = bc_tab_load(&tab, NULL) ?: attach(&tab, call->operands[0]);

	cli_agent_end();
	bc_tab_free(&tab);
	return err;
}

const struct cli_verb verb_attach = {
	.name = "attach",
	.operands = "NAME",
	.summary = "open a volume as its line in /etc/bcrypttab says",
	.details = "This is what the boot runs. A volume that is open already is no error. If the "
		   "key file is missing or wrong, a passphrase is asked for. A line for swap takes "
		   "only a device that `bcryptsetup swap` has prepared. See bcrypttab(5).",
	.example = "bcryptsetup attach data",
	.options = CLI_OPTIONS(&opt_ask),
	.run = run_attach,
};
