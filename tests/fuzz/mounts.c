// SPDX-License-Identifier: GPL-2.0-or-later
/* Lines of the kernel's mount and swap tables, whose paths any user can choose. */
#include <sys/sysmacros.h>

#include "fuzz.h"
#include "lib/device/mounts.h"

/* As the kernel prints a path. */
static char *escape(const char *path)
{
	char *escaped = calloc(strlen(path) + 1, 4), *out = escaped;

	REQUIRE(escaped);
	for (; *path; path++)
		if (strchr(" \t\n\\", *path))
			out += snprintf(out, 5, "\\%03o", *path);
		else
			*out++ = *path;
	return escaped;
}

/* No name can pass for another field. */
static void round_trip(const char *name)
{
	char *escaped = escape(name), *line;
	struct bc_mounted entry;

	REQUIRE(asprintf(&line, "9 1 8:17 /%1$s /%1$s rw shared:2 - ext4 %1$s rw\n", escaped) > 0);
	REQUIRE(bc_mounts_parse(line, &entry) && entry.devno == makedev(8, 17));
	REQUIRE(!strcmp(entry.directory + 1, name) && !strcmp(entry.source, name));
	free(line);

	REQUIRE(asprintf(&line, "/%s    file\t\t1020\t\t0\t\t-2\n", escaped) > 0);
	REQUIRE(bc_swaps_parse(line, &entry) && !strcmp(entry.source + 1, name));
	free(line);
	free(escaped);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *mount = fuzz_text(data, size), *swap = fuzz_text(data, size);
	struct bc_mounted entry;

	round_trip(mount);
	bc_mounts_parse(mount, &entry);
	bc_swaps_parse(swap, &entry);
	free(mount);
	free(swap);
	return 0;
}
