// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/boot/systemd_unit.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "lib/boot/tab_tokens.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789:_."

/* As `systemd-escape` does. False if the name would be too long. */
static bool make_name(char name[BC_UNIT_NAME_MAX], const char *prefix, const char *text,
		      const char *suffix)
{
	char escaped[BC_UNIT_NAME_MAX + 4];
	size_t length = 0;

	for (const char *in = text; *in; in++) {
		if (length >= BC_UNIT_NAME_MAX)
			return false;
		if (*in == '/')
			escaped[length++] = '-';
		else if (strchr(NAME_CHARACTERS, *in) && (*in != '.' || in > text))
			escaped[length++] = *in;
		else
			length += snprintf(escaped + length, 5, "\\x%02x", (unsigned char)*in);
	}
	return bc_text_format(name, BC_UNIT_NAME_MAX, "%s%.*s%s", prefix, (int)length, escaped,
			      suffix);
}

/* The unit of the device that @file is, or is on. Empty if there is none; false if too long. */
static bool name_device_of(char name[BC_UNIT_NAME_MAX], const char *file)
{
	struct bc_tab_place place;
	char path[PATH_MAX];

	name[0] = '\0';
	bc_tab_device_path(bc_tab_place_parse(&place, file) ? place.device : place.file, path);
	return !bc_tab_is_node(path) || !strcmp(path, "/dev/null") ||
	       make_name(name, "", path + 1, ".device");
}

static int check_devices_of_files(const struct bc_tab_entry *entry)
{
	const char *files[BC_TAB_FILES_MAX];
	char unit[BC_UNIT_NAME_MAX];
	struct bc_tab_place place;

	for (size_t i = bc_tab_files(entry, files); i--;)
		if (bc_tab_place_parse(&place, files[i]) && !name_device_of(unit, files[i]))
			return bc_fail(-ENAMETOOLONG,
				       "the device of %s is too long for systemd; name it by UUID=",
				       place.file);
	return 0;
}

int bc_unit_names(struct bc_unit_names *names, const struct bc_tab_entry *entry)
{
	char source[PATH_MAX], cleartext[PATH_MAX];

	*names = (struct bc_unit_names){ 0 };
	bc_tab_device_path(entry->device, source);
	bc_text_format(cleartext, sizeof(cleartext), "dev/mapper/%s", entry->name);
	if (!make_name(names->service, "bcryptsetup@", entry->name, ".service") ||
	    !make_name(names->cleartext, "", cleartext, ".device") ||
	    !make_name(names->prepared, "blockdev@", cleartext, ".target") ||
	    (bc_tab_is_node(source) && !make_name(names->source, "", source + 1, ".device")))
		return bc_fail(
			-ENAMETOOLONG,
			"the name or the device is too long for systemd; choose a shorter one");
	name_device_of(names->key, entry->key_file);
	return check_devices_of_files(entry);
}

/* The parser has refused control characters, so nothing here can start another setting. */
static void print_quoted(FILE *file, const char *setting, const char *prefix, const char *text)
{
	fprintf(file, "%s=\"%s", setting, prefix);
	for (; *text; text++) {
		if (strchr("\\\"%", *text))
			fputc(*text == '%' ? '%' : '\\', file);
		fputc(*text, file);
	}
	fputs("\"\n", file);
}

/* What WantsMountsFor= does in later versions of systemd. A mount that does not exist is no harm. */
static void print_wanted_mounts(FILE *file, const char *path)
{
	char folder[BC_TAB_FIELD_MAX + 1], unit[BC_UNIT_NAME_MAX];

	bc_text_copy(folder, sizeof(folder), path + 1);
	for (char *end; (end = strrchr(folder, '/'));) {
		*end = '\0';
		if (make_name(unit, "", folder, ".mount"))
			fprintf(file, "Wants=%s\nAfter=%s\n", unit, unit);
	}
}

static void print_need(FILE *file, const char *path, bool required)
{
	char unit[BC_UNIT_NAME_MAX];

	if (!path || !strcmp(path, "/dev/null") || !name_device_of(unit, path))
		return;
	if (unit[0])
		fprintf(file, "%s=%s\nAfter=%s\n", required ? "Requires" : "Wants", unit, unit);
	else if (required)
		print_quoted(file, "RequiresMountsFor", "", path);
	else
		print_wanted_mounts(file, path);
}

static void print_needs(FILE *file, const struct bc_tab_entry *entry, const char *source)
{
	if (*source) {
		fprintf(file, "BindsTo=%s\nAfter=%s\n", source, source);
	} else {
		print_need(file, entry->device, true);
		/* Before that the root is read-only, and the volume would be too. */
		fputs("After=systemd-remount-fs.service\n", file);
	}
	print_need(file, entry->key_file, !bc_tab_can_ask_instead(entry));
	for (size_t i = 0; i < entry->tcrypt_key_file_count; i++)
		print_need(file, entry->tcrypt_key_files[i], true);
	print_need(file, entry->options[BC_TAB_FACTOR_FILE], true);
	print_need(file, entry->options[BC_TAB_KEY_COMMAND], false);
	print_need(file, entry->options[BC_TAB_TPM2_SIGNATURE], false);
	print_need(file, entry->options[BC_TAB_HEADER], true);
}

static void print_order(FILE *file, const struct bc_tab_entry *entry, const char *prepared)
{
	bool netdev = entry->options[BC_TAB_NETDEV];

	fputs("After=cryptsetup-pre.target systemd-udevd-kernel.socket "
	      "systemd-tmpfiles-setup-dev.service\n",
	      file);
	/* They extend the boot PCR, and a TPM key knows only the value that it ends up with. */
	if (bc_tab_may_be_ours(entry))
		fputs("After=systemd-pcrmachine.service systemd-pcrfs-root.service\n", file);
	/* Mounts and swaps on the cleartext come after this target, and so stop before we do. */
	fprintf(file, "Wants=%s\nBefore=%s\n", prepared, prepared);
	if (netdev)
		fputs("Wants=network-online.target\n"
		      "After=network.target network-online.target remote-fs-pre.target\n",
		      file);
	if (entry->options[BC_TAB_NOFAIL])
		return;
	if (netdev)
		fputs("Before=remote-cryptsetup.target remote-fs.target\n", file);
	else
		fprintf(file, "Before=cryptsetup.target sysinit.target%s\n",
			entry->options[BC_TAB_SWAP] ? " swap.target" : "");
}

void bc_unit_print(FILE *file, const struct bc_tab_entry *entry, const struct bc_unit_names *names,
		   const struct bc_unit_context *context)
{
	fprintf(file,
		"# Generated from line %u of bcrypttab.\n"
		"[Unit]\n"
		"Description=Encrypted volume %s\n"
		"Documentation=man:bcrypttab(5) man:bcryptsetup(8)\n"
		"DefaultDependencies=no\n"
		"IgnoreOnIsolate=yes\n",
		entry->line, entry->name);
	print_order(file, entry, names->prepared);
	/* Otherwise the root, which cannot be unmounted, would be waited for and fail to close. */
	if (!context->opened_early && !entry->options[BC_TAB_INITRAMFS])
		fputs("Conflicts=umount.target\nBefore=umount.target\n", file);
	/* A root that needed the /boot which holds its header would have to come after itself. */
	if (!context->opened_early)
		print_needs(file, entry, names->source);

	fprintf(file,
		"\n[Service]\n"
		"Type=oneshot\n"
		"RemainAfterExit=yes\n"
		"TimeoutSec=infinity\n"
		"KeyringMode=shared\n"
		"OOMScoreAdjust=500\n"
		/* Whoever is asked for a passphrase should see why a token did not do. */
		"StandardError=journal+console\n"
		/* The slice that a template gets by default is stopped early in the shutdown. */
		"Slice=system.slice\n"
		"ExecStart=%s attach --ask systemd -- %s\n"
		"ExecStop=%s detach -- %s\n",
		context->program, entry->name, context->program, entry->name);
	print_quoted(file, "Environment", "BCRYPTTAB=", context->tab);
}
