// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/boot/crypt_rule.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "lib/boot/command.h"
#include "lib/boot/crypt_name.h"

/* modprobe reads only names that end in .conf. */
#define DRAFT_PATH RULE_PATH ".new"

/*
 * It needs a shell and modprobe and nothing of ours, since it may outlive us. The parameter is set
 * through sysfs and read back, because modprobe also succeeds for a module that is loaded already,
 * lacks the parameter, or is blacklisted. Without its path, busybox's shell would run its own
 * modprobe, which lacks these options. modprobe itself replaces $CMDLINE_OPTS. A `softdep` of
 * our module on dm-crypt would run the rule within itself, for ever. It is one line, so that an
 * editor that changes line ends cannot part it from its fall-back.
 */
static const char rule[] =
	"# Written by `bcryptsetup accelerate on`, and removed by `bcryptsetup accelerate off`.\n"
	"# dm-bcrypt serves dm-crypt's mappings. If it cannot, dm-crypt loads as usual.\n"
	"install dm-crypt [ -z \"$IN_BCRYPT_RULE\" ] || exit 0; export IN_BCRYPT_RULE=1; "
	"name=" BC_CRYPT_NAME_PARAMETER "; held=N; "
	"{ /sbin/modprobe -b -q dm-bcrypt; echo 1 >$name; read -r held <$name; } 2>/dev/null; "
	"[ \"$held\" = Y ] || /sbin/modprobe --ignore-install dm-crypt $CMDLINE_OPTS\n";

bool bc_crypt_rule_exists(void)
{
	return !access(RULE_PATH, F_OK);
}

static const char *folder(void)
{
	static char path[sizeof(RULE_PATH)];

	return dirname(strcpy(path, RULE_PATH));
}

static int sync_folder(void)
{
	int fd = open(folder(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int err = fd < 0 || fsync(fd) ? bc_fail_errno("cannot write to %s", folder()) : 0;

	if (fd >= 0)
		close(fd);
	return err;
}

int bc_crypt_rule_write(void)
{
	FILE *draft;
	int err = 0;

	mkdir(folder(), 0755);
	draft = fopen(DRAFT_PATH, "we");
	if (!draft)
		return bc_fail_errno("cannot write " RULE_PATH);
	if (fchmod(fileno(draft), 0644) || fputs(rule, draft) < 0 || fflush(draft) ||
	    fsync(fileno(draft)) || rename(DRAFT_PATH, RULE_PATH)) {
		err = bc_fail_errno("cannot write " RULE_PATH);
		unlink(DRAFT_PATH);
	}
	fclose(draft);
	return err ?: sync_folder();
}

int bc_crypt_rule_remove(void)
{
	struct stat status;

	if (lstat(RULE_PATH, &status) && errno == ENOENT)
		return 0;
	return unlink(RULE_PATH) ? bc_fail_errno("cannot remove " RULE_PATH) : sync_folder();
}

/* modprobe prints each line as "KEYWORD MODULE REST", with underscores; MODULE may be a pattern. */
static void sort_line(char *line, void *context)
{
	struct bc_modprobe_lines *lines = context;
	char keyword[16], module[64], *place = NULL;
	bool stock, ours;

	if (sscanf(line, "%15s %63[^ \n]", keyword, module) != 2)
		return;
	stock = !fnmatch(module, "dm_crypt", 0);
	ours = !fnmatch(module, "dm_bcrypt", 0);
	if (stock && !strcmp(keyword, "install"))
		place = strstr(line, BC_CRYPT_NAME_PARAMETER) ? lines->rule : lines->rival;
	else if (stock && (!strcmp(keyword, "softdep") || !strcmp(keyword, "alias")))
		place = lines->rival; /* modprobe then ignores any `install` */
	else if (stock && !strcmp(keyword, "options"))
		place = lines->stock_options;
	else if (ours && !strcmp(keyword, "blacklist"))
		place = lines->blacklist;
	else if (ours && !strcmp(keyword, "options") && strstr(line, " crypt"))
		place = lines->name_option;
	if (place)
		snprintf(place, sizeof(lines->rule), "%s", line);
}

int bc_modprobe_lines_read(struct bc_modprobe_lines *lines)
{
	*lines = (struct bc_modprobe_lines){ 0 };
	if (bc_command_read("modprobe --showconfig", sort_line, lines))
		return bc_fail(-EIO, "cannot read modprobe's configuration: %s",
			       bc_error_message());
	return 0;
}
