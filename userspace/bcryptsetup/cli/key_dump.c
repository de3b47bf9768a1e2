// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/key_dump.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

struct cli_option opt_dump_volume_key = {
	.name = "dump-volume-key",
	.alias = "dump-master-key",
	.help = "show the volume key too, which opens the data for ever",
};

static const char *destination;

void cli_key_dump_prepare(void)
{
	const char *path = opt_volume_key_file.text;
	struct stat st;

	if (!opt_dump_volume_key.given || !path || !strcmp(path, "-") || !lstat(path, &st))
		return;
	destination = path;
	cli_option_forget(&opt_volume_key_file);
}

static int save(const uint8_t *key, size_t size)
{
	int err = 0, fd = open(destination, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR);

	if (fd < 0)
		return bc_fail_errno("cannot create %s", destination);
	errno = ENOSPC; /* for a short write */
	if (write(fd, key, size) != (ssize_t)size || fsync(fd)) {
		err = bc_fail_errno("cannot write the volume key to %s", destination);
		unlink(destination);
	}
	close(fd);
	return err;
}

int cli_key_dump_print(json_object *report, const uint8_t *key, size_t size)
{
	int err = destination ? save(key, size) : 0;

	if (err) {
		json_object_put(report);
		return err;
	}
	return opt_dump_volume_key.given && !destination ?
		       cli_report_print_with_key(report, key, size) :
		       cli_report_print(report);
}
