// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/boot/crypt_rule.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <libkmod.h>

#include "base/error.h"
#include "base/text.h"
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

static int sync_folder(void)
{
	char path[] = RULE_PATH;
	const char *folder = dirname(path);
	int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int err = fd < 0 || fsync(fd) ? bc_fail_errno("cannot write to %s", folder) : 0;

	if (fd >= 0)
		close(fd);
	return err;
}

int bc_crypt_rule_write(void)
{
	char path[] = RULE_PATH;
	FILE *draft;
	int err = 0;

	mkdir(dirname(path), 0755);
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

/* @module is spelt with underscores, and may be a pattern. */
static void sort_line(struct bc_modprobe_lines *lines, const char *keyword, const char *module,
		      const char *rest)
{
	bool stock = !fnmatch(module, "dm_crypt", 0), ours = !fnmatch(module, "dm_bcrypt", 0);
	char *place = NULL;

	if (stock && !strcmp(keyword, "install"))
		place = strstr(rest, BC_CRYPT_NAME_PARAMETER) ? lines->rule : lines->rival;
	else if (stock && (!strcmp(keyword, "softdep") || !strcmp(keyword, "alias")))
		place = lines->rival; /* modprobe then ignores any `install` */
	else if (stock && !strcmp(keyword, "options"))
		place = lines->stock_options;
	else if (ours && !strcmp(keyword, "blacklist"))
		place = lines->blacklist;
	else if (ours && !strcmp(keyword, "options") &&
		 (bc_text_after(rest, "crypt") || strstr(rest, " crypt")))
		place = lines->name_option;
	if (place)
		snprintf(place, sizeof(lines->rule), "%s %s%s%s", keyword, module, *rest ? " " : "",
			 rest);
}

int bc_modprobe_lines_read(struct bc_modprobe_lines *lines)
{
	static const struct {
		const char *keyword;
		struct kmod_config_iter *(*list)(const struct kmod_ctx *kmod);
	} kinds[] = {
		{ "blacklist", kmod_config_get_blacklists },
		{ "install", kmod_config_get_install_commands },
		{ "alias", kmod_config_get_aliases },
		{ "options", kmod_config_get_options },
		{ "softdep", kmod_config_get_softdeps },
	};
	struct kmod_ctx *kmod = kmod_new(NULL, NULL);
	bool read = kmod;

	*lines = (struct bc_modprobe_lines){ 0 };
	for (size_t i = 0; read && i < ARRAY_SIZE(kinds); i++) {
		struct kmod_config_iter *line = kinds[i].list(kmod);

		read = line;
		while (read && kmod_config_iter_next(line))
			sort_line(lines, kinds[i].keyword, kmod_config_iter_get_key(line),
				  kmod_config_iter_get_value(line) ?: "");
		if (line)
			kmod_config_iter_free_iter(line);
	}
	kmod_unref(kmod);
	return read ? 0 : bc_fail(-EIO, "cannot read modprobe's configuration");
}
