// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/mapping/sleep_mark.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "lib/device/sysfs.h"

#define MARK "mark"
#define LOCKED "locked"
#define NO_FLUSHES "no-flushes"

#define WRITE_CACHE "queue/write_cache"

/* The library and the program that reads it may be of different releases after an upgrade. */
#define FROM_TAB 't'
#define BY_HAND 'h'

struct note_path {
	char text[sizeof(BC_SLEEP_FOLDER) + 40];
};

/* By the device's number, so that a rename changes nothing and old files do not pile up. */
static struct note_path path_of(const struct bc_mapping *mapping, const char *kind)
{
	struct note_path path;

	bc_text_format(path.text, sizeof(path.text), BC_SLEEP_FOLDER "/%u.%s",
		       minor(mapping->devno), kind);
	return path;
}

static int set_flag(const struct bc_mapping *mapping, const char *kind)
{
	if (mknod(path_of(mapping, kind).text, S_IFREG | 0600, 0) && errno != EEXIST)
		return bc_fail_errno("cannot write to " BC_SLEEP_FOLDER);
	return 0;
}

static bool has_flag(const struct bc_mapping *mapping, const char *kind)
{
	return !access(path_of(mapping, kind).text, F_OK) && bc_sleep_mark_read(mapping, NULL);
}

int bc_sleep_mark_write(const struct bc_mapping *mapping, const struct bc_sleep_mark *mark)
{
	FILE *file = NULL;

	unlink(path_of(mapping, LOCKED).text);
	unlink(path_of(mapping, NO_FLUSHES).text);
	if (!mkdir(BC_SLEEP_FOLDER, 0700) || errno == EEXIST)
		file = fopen(path_of(mapping, MARK).text, "we");
	if (file) {
		fprintf(file, "%s\n%c", mapping->instance, mark->from_tab ? FROM_TAB : BY_HAND);
		for (const char *option = mark->options; *option; option += strlen(option) + 1)
			fwrite(option, strlen(option) + 1, 1, file);
	}
	if (!file || (ferror(file) | fclose(file)))
		return bc_fail_errno("cannot write to " BC_SLEEP_FOLDER);
	return 0;
}

bool bc_sleep_mark_read(const struct bc_mapping *mapping, struct bc_sleep_mark *mark)
{
	FILE *file = mapping->devno ? fopen(path_of(mapping, MARK).text, "re") : NULL;
	char line[sizeof(mapping->instance) + 1];
	bool found = file && fgets(line, sizeof(line), file) &&
		     !strcmp(bc_text_after(line, mapping->instance) ?: "", "\n");

	if (found && mark) {
		*mark = (struct bc_sleep_mark){ .from_tab = fgetc(file) == FROM_TAB };
		mark->options[fread(mark->options, 1, sizeof(mark->options) - 2, file)] = '\0';
	}
	if (file)
		fclose(file);
	return found;
}

int bc_sleep_note_locked(const struct bc_mapping *mapping)
{
	return set_flag(mapping, LOCKED);
}

bool bc_sleep_has_locked(const struct bc_mapping *mapping)
{
	return (mapping->state == BC_MAPPING_LOCKED || mapping->suspended) &&
	       has_flag(mapping, LOCKED);
}

void bc_sleep_note_resumed(const struct bc_mapping *mapping)
{
	if (has_flag(mapping, LOCKED))
		unlink(path_of(mapping, LOCKED).text);
}

static int set_write_cache(const struct bc_mapping *mapping, const char *mode)
{
	char path[PATH_MAX];
	int fd, err = 0;

	bc_text_format(path, sizeof(path), "/sys/dev/block/%u:%u/" WRITE_CACHE,
		       major(mapping->devno), minor(mapping->devno));
	fd = open(path, O_WRONLY | O_CLOEXEC);
	if (fd < 0 || write(fd, mode, strlen(mode)) < 0)
		err = bc_fail_errno("cannot set %s to \"%s\" for %s", path, mode, mapping->name);
	if (fd >= 0)
		close(fd);
	return err;
}

int bc_sleep_skip_flushes(const struct bc_mapping *mapping)
{
	char mode[32];

	if (!mapping->suspended ||
	    !bc_sysfs_text(mapping->devno, WRITE_CACHE, mode, sizeof(mode)) ||
	    strcmp(mode, "write back") != 0)
		return 0;
	return set_flag(mapping, NO_FLUSHES) ?: set_write_cache(mapping, "write through");
}

int bc_sleep_restore_flushes(const struct bc_mapping *mapping)
{
	int err;

	if (!has_flag(mapping, NO_FLUSHES))
		return 0;
	err = set_write_cache(mapping, "write back");
	if (!err)
		unlink(path_of(mapping, NO_FLUSHES).text);
	return err;
}
