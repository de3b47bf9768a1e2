// SPDX-License-Identifier: GPL-2.0-or-later
/* What the boot and the shutdown run for each line of bcrypttab. */
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "lib/boot/copy_files.h"
#include "lib/boot/measure.h"
#include "lib/formats/tcrypt.h"
#include "lib/keys/ask.h"
#include "lib/mapping/sleep_mark.h"
#include "lib/ops/boot/line.h"
#include "lib/ops/open.h"

static int attach_swap(const struct bc_request *request, const char *name)
{
	const struct bcs_format_params format = { .cipher = request->volume.cipher,
						  .key_bits = request->volume.key_bits,
						  .sector_size = request->volume.sector_size };

	return bc_open_swap(request, &format, &(struct bcs_open_params){ .name = name },
			    BC_SWAP_OURS);
}

static int open_entry(struct bc_request *request, const struct bc_tab_entry *entry)
{
	struct bc_mapping mapping;

	return bc_open(request, &(struct bcs_open_params){ .name = entry->name }, &mapping);
}

static bool is_fault_of_key(const struct bc_request *request, const struct bc_tab_entry *entry,
			    int err)
{
	if (entry->options[BC_TAB_TCRYPT] && bc_tcrypt_may_be_mistyped(request, err))
		return true;
	if (entry->key_file)
		return err == -EKEYREJECTED || err == -ENOKEY || err == -ENODATA ||
		       err == -ETIMEDOUT || access(entry->key_file, R_OK);
	/* A command can fail in any way but those of a device. */
	return err != -ENODEV && err != -EBUSY && err != -EBADMSG && err != -EPROTONOSUPPORT;
}

/* A lost key file or token need not stop the boot: the volume may have a passphrase too. */
static int ask_instead(struct bc_request *request, const struct bc_tab_entry *entry, int err)
{
	struct bcs_key *key = request->key;
	bool token = entry->options[BC_TAB_TPM2_DEVICE] || entry->options[BC_TAB_FIDO2_DEVICE];

	if (!token && (!bc_tab_can_ask_instead(entry) || !bc_ask_is_interactive()))
		return err;
	bc_warn("%s; %s instead", bc_error_message(),
		token ? "trying the tokens" : "asking for a passphrase");
	key->passphrase_file = key->params.key_file = key->params.key_command = NULL;
	key->params.key_file_offset = key->params.key_file_size = 0;
	return open_entry(request, entry);
}

static int attach_volume(struct bc_request *request, struct bc_copies *copies,
			 struct bc_tab_entry *entry)
{
	int err = bc_copies_fetch(copies, &entry->key_file, entry->name, "key");

	if (err)
		return ask_instead(request, entry, err);
	if (entry->tcrypt_key_file_count)
		request->key->passphrase_file = entry->key_file;
	else
		request->key->params.key_file = entry->key_file;
	err = open_entry(request, entry);
	/*
	 * It has asked already, if there is no key file, or if that is TrueCrypt's, which goes with
	 * a passphrase.
	 */
	if ((entry->options[BC_TAB_TCRYPT] && !entry->tcrypt_key_file_count) ||
	    (!entry->key_file && !entry->options[BC_TAB_KEY_COMMAND]))
		return err;
	return err && is_fault_of_key(request, entry, err) ? ask_instead(request, entry, err) : err;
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

/*
 * Whether the volume is open under its name, as after the initramfs. One that a sleep has locked
 * does not count, and bc_open() unlocks it.
 */
static bool is_attached(const struct bc_tab_entry *entry)
{
	struct bc_mapping mapping;
	struct bc_device *device;
	bool attached;

	if (bc_mapping_find(entry->name, &mapping) || bc_sleep_has_locked(&mapping) ||
	    bc_load_device(&device, entry->device, BC_DEVICE_READ))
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
	return bc_fail(-ENODEV, "%s has no line for %s; see {bcs_check_tab()}", tab->path, name);
}

static int attach(const struct bc_tab *tab, const char *name)
{
	const struct bc_tab_entry *entry = bc_tab_find(tab, name);
	struct bc_copies copies = { 0 };
	struct bc_line_request wanted = { 0 };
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
	if (!err && bc_line_request(&wanted, &line))
		err = bc_fail(-EINVAL, "%s:%u: %s", tab->path, line.line, bc_error_message());
	wanted.key.boot_name = bc_in_initramfs() ? name : NULL;
	if (!err)
		err = line.options[BC_TAB_SWAP] ? attach_swap(&wanted.request, name) :
						  attach_volume(&wanted.request, &copies, &line);
	if (!err)
		bc_measure_latecomer();
	bc_key_forget(&wanted.key);
	bc_copies_drop(&copies);
	return err;
}

static int load_and_attach(const char *path, const char *name)
{
	struct bc_tab tab;
	int err = bc_tab_load(&tab, path) ?: attach(&tab, name);

	bc_tab_free(&tab);
	return err;
}

enum bcs_status bcs_attach(struct bcs_context *context, const char *tab, const char *name)
{
	return BC_CALL(context, 0, 0,
		       bc_params_require(name, "name") ?: load_and_attach(tab, name));
}

static int detach(const char *name)
{
	struct bc_mapping mapping;
	int err = bc_mapping_find(name, &mapping);

	if (err == -ENODEV)
		return bc_mapping_is_foreign(name) ? -EBUSY : 0;
	if (err)
		return err;
	err = bc_swap_stop(&mapping);
	if (err)
		return err;
	return bc_mapping_close(&mapping, mapping.state == BC_MAPPING_DISCONNECTED ?
						  BC_CLOSE_FORCED :
						  BC_CLOSE_IF_UNUSED);
}

enum bcs_status bcs_detach(struct bcs_context *context, const char *name)
{
	return BC_CALL(context, 0, 0, bc_params_require(name, "name") ?: detach(name));
}
