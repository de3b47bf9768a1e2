// SPDX-License-Identifier: GPL-2.0-or-later
/* The systemd generator: a service for each line of /etc/bcrypttab. See systemd.generator(7). */
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "lib/boot/measure.h"
#include "lib/boot/tab_device.h"
#include "lib/boot/systemd_unit.h"

#define MEASURE_SERVICE "bcryptsetup-measure.service"

static bool run_by_systemd;

/* No journal runs yet, so systemd's generators log through the kernel. */
static void report(int priority, const char *message)
{
	char *escaped = bc_escape(message, BC_ESCAPE_TERMINAL);
	/* Opened for each line, since the kernel limits the rate for each open file. */
	int log = run_by_systemd ? open("/dev/kmsg", O_WRONLY | O_CLOEXEC) : -1;
	char line[960];
	int length;

	/* Not dprintf(), which first seeks, and so fails on the kernel's log. */
	length = snprintf(line, sizeof(line), "<%d>bcryptsetup-generator: %.900s\n",
			  LOG_DAEMON | priority, escaped ?: "out of memory");
	if (log < 0 || write(log, line, length) < 0)
		fputs(strchr(line, '>') + 1, stderr);
	if (log >= 0)
		close(log);
	free(escaped);
}

/* Gives the path of @name in the folder "@unit.@kind", which is made if need be. */
static int place(char path[PATH_MAX], const char *unit, const char *kind, const char *name)
{
	bc_text_format(path, PATH_MAX, "%s.%s", unit, kind);
	if (mkdir(path, 0755) && errno != EEXIST)
		return bc_fail_errno("cannot make %s", path);
	bc_text_format(path, PATH_MAX, "%s.%s/%s", unit, kind, name);
	return 0;
}

static int pull_in(const char *unit, const char *kind, const char *service)
{
	char link[PATH_MAX], target[PATH_MAX];
	int err = place(link, unit, kind, service);

	bc_text_format(target, sizeof(target), "../%s", service);
	return !err && symlink(target, link) ? bc_fail_errno("cannot make %s", link) : err;
}

static int finish(FILE *file, const char *path)
{
	if (!file || (ferror(file) | fclose(file)))
		return bc_fail_errno("cannot write %s", path);
	return 0;
}

static int add_drop_in(const char *unit, const char *text)
{
	char path[PATH_MAX];
	int err = place(path, unit, "d", "40-bcrypttab.conf");
	FILE *file;

	if (err)
		return err;
	file = fopen(path, "we");
	if (file)
		fputs(text, file);
	return finish(file, path);
}

/* How long a job waits for the device; 0 for ever. */
static int set_patience(const char *device, uint64_t seconds)
{
	char text[64];

	bc_text_format(text, sizeof(text), "[Unit]\nJobRunningTimeoutSec=%" PRIu64 "\n", seconds);
	return add_drop_in(device, text);
}

static int write_service(const struct bc_tab *tab, const struct bc_tab_entry *entry,
			 const struct bc_unit_names *names)
{
	const struct bc_unit_context context = {
		.program = BCRYPTSETUP_PATH,
		.tab = tab->path,
		.opened_early = bc_tab_opened_early(entry->name),
	};
	FILE *file = fopen(names->service, "wxe");

	if (file)
		bc_unit_print(file, entry, names, &context);
	return finish(file, names->service);
}

/* The second target of each pair is for systems that lack or have not enabled the first. */
static int start_at_boot(const struct bc_tab_entry *entry, const char *service)
{
	bool netdev = entry->options[BC_TAB_NETDEV];
	const char *first = netdev ? "remote-cryptsetup.target" : "cryptsetup.target";
	const char *second = netdev ? "remote-fs.target" : "sysinit.target";
	int err = pull_in(first, entry->options[BC_TAB_NOFAIL] ? "wants" : "requires", service);

	return err ?: pull_in(second, "wants", service);
}

static int generate(const struct bc_tab *tab, const struct bc_tab_entry *entry)
{
	const char *device_timeout = entry->options[BC_TAB_DEVICE_TIMEOUT];
	const char *key_timeout = entry->options[BC_TAB_KEYFILE_TIMEOUT];
	struct bc_unit_names names;
	int err = bc_unit_names(&names, entry) ?: write_service(tab, entry, &names);

	if (!err && !entry->options[BC_TAB_NOAUTO])
		err = start_at_boot(entry, names.service);
	/* The cleartext fails when the service does, so it needs no clock while someone types. */
	if (!err)
		err = pull_in(names.cleartext, "requires", names.service) ?:
			      set_patience(names.cleartext, 0);
	if (!err && device_timeout && names.source[0])
		err = set_patience(names.source, bc_tab_number(device_timeout, 0));
	if (!err && key_timeout && names.key[0])
		err = set_patience(names.key, bc_tab_number(key_timeout, 0));
	return err ? bc_fail(err, "%s:%u: %s", tab->path, entry->line, bc_error_message()) : 0;
}

/*
 * After every volume has opened or failed, and before anything from a disk can run. Not before
 * local-fs-pre.target: the network that a volume waits for may need what follows that.
 */
static int write_measure_service(const struct bc_tab *tab)
{
	FILE *file = fopen(MEASURE_SERVICE, "wxe");
	struct bc_unit_names names;

	if (!file)
		return finish(file, MEASURE_SERVICE);
	fputs("[Unit]\n"
	      "Description=Measure the encrypted volumes into the TPM\n"
	      "Documentation=man:bcrypttab(5)\n"
	      "DefaultDependencies=no\n"
	      "Before=dracut-pre-mount.service systemd-fsck-root.service sysroot.mount "
	      "sysusr-usr.mount initrd-root-fs.target\n"
	      "After=systemd-udev-trigger.service\n",
	      file);
	for (size_t i = 0; i < tab->count; i++)
		if (!bc_unit_names(&names, &tab->entries[i]))
			fprintf(file, "After=%s\n", names.service);
	fputs("\n[Service]\n"
	      "Type=oneshot\n"
	      "RemainAfterExit=yes\n"
	      "StandardError=journal+console\n"
	      "ExecStart=-" BC_MEASURE_PROGRAM "\n",
	      file);
	return finish(file, MEASURE_SERVICE);
}

static int generate_measure(const struct bc_tab *tab)
{
	static const char wait[] = "[Unit]\nWants=" MEASURE_SERVICE "\nAfter=" MEASURE_SERVICE "\n";
	static const char at_once[] = "[Service]\nExecStartPre=-" BC_MEASURE_PROGRAM "\n";
	static const char *const drop_ins[][2] = {
		{ "systemd-hibernate-resume.service", wait },
		{ "systemd-hibernate-resume@.service", wait }, /* before systemd 254 */
		{ "emergency.service", at_once },
		{ "rescue.service", at_once },
	};
	int err = write_measure_service(tab) ?: pull_in("initrd.target", "wants", MEASURE_SERVICE);

	for (size_t i = 0; !err && i < ARRAY_SIZE(drop_ins); i++)
		err = add_drop_in(drop_ins[i][0], drop_ins[i][1]);
	return err;
}

int main(int argc, char **argv)
{
	struct bc_tab tab;
	int err;

	if (argc != 2 && argc != 4) {
		report(LOG_ERR, "usage: bcryptsetup-generator DIR [EARLY-DIR LATE-DIR]");
		return EXIT_FAILURE;
	}
	run_by_systemd = argc == 4;
	umask(022);
	err = bc_tab_load(&tab, NULL);
	if (!err && chdir(argv[1]))
		err = bc_fail_errno("cannot enter %s", argv[1]);
	if (err)
		report(LOG_ERR, bc_error_message());
	for (size_t i = 0; !err && i < tab.note_count; i++)
		report(tab.notes[i].verdict == BC_TAB_WARNING ? LOG_WARNING : LOG_ERR,
		       tab.notes[i].text);
	for (size_t i = 0; !err && i < tab.count; i++)
		if (generate(&tab, &tab.entries[i]))
			report(LOG_ERR, bc_error_message());
	if (!err && bc_measure_is_on() && generate_measure(&tab))
		report(LOG_ERR, bc_error_message());
	bc_tab_free(&tab);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
