// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * For initramfs-stage: which lines of /etc/bcrypttab the initramfs needs.
 *
 *	initramfs-plan [DEVICE...] [-- DEVICE...]
 *
 * Those are the lines under any DEVICE, and the ones marked for it. The system cannot boot without
 * the devices before the dashes, so this fails if the initramfs could not open one of them. The
 * output is in lines for the shell's `read`:
 *
 *	line TEXT		a line of the initramfs's own bcrypttab
 *	vital TEXT		the same line again, if the boot cannot do without it
 *	volume NAME PATH	attach NAME once PATH has appeared
 *	node NAME PATH		a device with its header or key, to wait a little for
 *	mount PATH		such a device, whose file system will be read
 *	file PATH		a file to carry along
 *	program PATH		the same, with its libraries
 *	token KIND [DEVICE]	a kind of token that may be needed: tpm2, fido2 or tang
 *	measure DEVICE		extend the boot PCR of this TPM; at most once
 */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/host.h"
#include "base/text.h"
#include "lib/boot/tab_device.h"
#include "lib/boot/tab_tokens.h"

/* The network comes up meanwhile, and a link and a lease may take longer than the usual limit. */
#define NETWORK_PATIENCE "30"

static void print_message(char severity, const char *message)
{
	char *escaped = bc_escape(message, BC_ESCAPE_TERMINAL);

	fprintf(stderr, "%c: bcryptsetup: %s\n", severity, escaped ?: "out of memory");
	free(escaped);
}

static void print_warning(enum bcs_log_level level, const char *message, void *unused)
{
	(void)unused;
	if (level == BCS_LOG_WARNING)
		print_message('W', message);
}

static bool is_under_any(const struct bc_tab_entry *entry, char *const *devices, int count)
{
	while (count--)
		if (bc_tab_is_under(entry, devices[count]))
			return true;
	return false;
}

static bool is_file(const char *path)
{
	struct bc_tab_place place;

	return path && !bc_tab_place_parse(&place, path) && !bc_tab_is_node(path);
}

/* Whether it needs a secret file for which no passphrase can stand in. */
static bool needs_secret_file(const struct bc_tab_entry *entry)
{
	for (size_t i = 0; i < entry->tcrypt_key_file_count; i++)
		if (is_file(entry->tcrypt_key_files[i]))
			return true;
	return is_file(entry->options[BC_TAB_FACTOR_FILE]) ||
	       (is_file(entry->key_file) && !bc_tab_can_ask_instead(entry));
}

/* The initramfs lies unencrypted, so a secret goes in only where the line says so. */
static int withhold_secrets(struct bc_tab_entry *entry)
{
	if (entry->options[BC_TAB_INITRAMFS_KEY])
		return 0;
	if (needs_secret_file(entry))
		return bc_fail(
			-ENOKEY,
			"%s: the initramfs cannot open it without its key file; keep that on a "
			"device, or see initramfs-key in bcrypttab(5)",
			entry->name);
	if (!is_file(entry->key_file))
		return 0;
	bc_warn("%s: its key file stays out of the initramfs, which will ask for a passphrase; "
		"see initramfs-key in bcrypttab(5)",
		entry->name);
	entry->key_file = NULL;
	entry->options[BC_TAB_KEYFILE_OFFSET] = entry->options[BC_TAB_KEYFILE_SIZE] = NULL;
	return 0;
}

static void print_need(const struct bc_tab_entry *entry, const char *path)
{
	struct bc_tab_place place;
	char device[PATH_MAX];

	if (bc_tab_place_parse(&place, path)) {
		bc_tab_device_path(place.device, device);
		printf("node %s %s\nmount %s\n", entry->name, device, device);
	} else if (is_file(path)) {
		printf("file %s\n", path);
	} else {
		printf("node %s %s\n", entry->name, path);
	}
}

static void print_tokens(const struct bc_tab_entry *entry, unsigned int tokens)
{
	const char *signature = entry->options[BC_TAB_TPM2_SIGNATURE];

	if (tokens & 1 << BC_FACTOR_TPM2)
		printf("token tpm2 %s\n", entry->options[BC_TAB_TPM2_DEVICE] ?: "auto");
	if (tokens & 1 << BC_FACTOR_FIDO2)
		puts("token fido2");
	if (tokens & 1 << BC_FACTOR_TANG)
		puts("token tang");
	if (signature && access(signature, R_OK))
		bc_warn("%s: cannot read %s, so it stays out of the initramfs", entry->name,
			signature);
	else if (signature)
		printf("file %s\n", signature);
}

static int plan_entry(struct bc_tab_entry *entry, unsigned int tokens, bool vital)
{
	const char *files[BC_TAB_FILES_MAX];
	char device[PATH_MAX];

	bc_tab_device_path(entry->device, device);
	if (!bc_tab_is_node(device))
		return bc_fail(-ENOTBLK, "%s: the initramfs cannot open a volume in a file",
			       entry->name);
	if (withhold_secrets(entry))
		return -ENOKEY;
	/* These order the real system. In an initramfs with systemd, they would keep it closed. */
	entry->options[BC_TAB_NOAUTO] = entry->options[BC_TAB_NETDEV] = NULL;
	if (tokens & 1 << BC_FACTOR_TANG && !entry->options[BC_TAB_TOKEN_TIMEOUT])
		entry->options[BC_TAB_TOKEN_TIMEOUT] = NETWORK_PATIENCE;
	fputs("line ", stdout);
	bc_tab_print(stdout, entry);
	if (vital) {
		fputs("vital ", stdout);
		bc_tab_print(stdout, entry);
	}
	printf("volume %s %s\n", entry->name, device);
	for (size_t i = 0, count = bc_tab_files(entry, files); i < count; i++)
		print_need(entry, files[i]);
	if (entry->options[BC_TAB_KEY_COMMAND])
		printf("program %s\n", entry->options[BC_TAB_KEY_COMMAND]);
	print_tokens(entry, tokens);
	return 0;
}

static int plan_vital(struct bc_tab_entry *entry, unsigned int tokens)
{
	if (entry->options[BC_TAB_LOCK_ON_SLEEP])
		return bc_tab_refuse_sleep(entry, "the root file system or /usr");
	return plan_entry(entry, tokens, true);
}

static bool plan_optional(struct bc_tab_entry *entry, unsigned int tokens, bool holds_swap)
{
	if (holds_swap && entry->options[BC_TAB_LOCK_ON_SLEEP]) {
		bc_tab_refuse_sleep(entry, "swap");
		bc_warn("%s", bc_error_message());
		entry->options[BC_TAB_LOCK_ON_SLEEP] = NULL;
	}
	if (!plan_entry(entry, tokens, false))
		return true;
	bc_warn("%s", bc_error_message());
	return false;
}

/* Only here is its header read ahead of the boot. */
static void check_later(const struct bc_tab_entry *entry, unsigned int tokens)
{
	if (tokens & 1 << BC_FACTOR_TANG && !entry->key_file && !entry->options[BC_TAB_NETDEV] &&
	    !entry->options[BC_TAB_NOAUTO])
		bc_warn("%s: it opens before the network is up, so its Tang key will not work; "
			"give its line the option _netdev",
			entry->name);
}

/* The first @vital of the @count @devices are those that the boot cannot do without. */
static int plan(struct bc_tab *tab, char *const *devices, int vital, int count)
{
	const char *tpm = NULL;
	bool opens_any = false;
	int err = 0;

	for (size_t i = 0; i < tab->note_count; i++)
		bc_warn("%s", tab->notes[i].text);
	for (int i = 0; !err && i < vital; i++)
		err = bc_tab_check_covers(tab, devices[i]);
	for (size_t i = 0; !err && i < tab->count; i++) {
		struct bc_tab_entry *entry = &tab->entries[i];
		unsigned int tokens = bc_tab_tokens(entry);
		bool holds_swap = is_under_any(entry, devices + vital, count - vital);

		if (entry->options[BC_TAB_SWAP])
			continue;
		/* Two names may be one TPM, which must be extended only once. */
		if (tokens & 1 << BC_FACTOR_TPM2 && (!tpm || !strcmp(tpm, "auto")))
			tpm = entry->options[BC_TAB_TPM2_DEVICE] ?: "auto";
		if (is_under_any(entry, devices, vital)) {
			err = plan_vital(entry, tokens);
			opens_any = true;
		} else if (holds_swap || entry->options[BC_TAB_INITRAMFS]) {
			opens_any |= plan_optional(entry, tokens, holds_swap);
		} else {
			check_later(entry, tokens);
		}
	}
	/*
	 * With no volume to open, every boot would give the same value, an impostor's too. It would
	 * only shut out the keys that were enrolled while the PCR was zero.
	 */
	if (!err && tpm && opens_any)
		printf("token tpm2 %s\nmeasure %s\n", tpm, tpm);
	return err;
}

int main(int argc, char **argv)
{
	struct bc_tab tab;
	int vital = 0, err;

	while (vital + 1 < argc && strcmp(argv[vital + 1], "--") != 0)
		vital++;
	bc_host_switch(&(struct bc_host){ .params.log = print_warning });
	err = bc_tab_load(&tab, NULL) ?: plan(&tab, argv + 1, vital, MAX(argc - 1, 0));
	if (err)
		print_message('E', bc_error_message());
	bc_tab_free(&tab);
	return err || fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}
