// SPDX-License-Identifier: GPL-2.0-or-later
/* `dump` and `probe`: what a header says. */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/secure_memory.h"
#include "base/text.h"
#include "cli/library.h"

#define EXIT_NOT_OURS 4

static struct cli_option opt_dump_volume_key = {
	.name = "dump-volume-key",
	.alias = "dump-master-key",
	.help = "show the volume key too, which opens the data until it is re-encrypted",
};

static int save(const char *destination, const uint8_t *key, size_t size)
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

/* As in cryptsetup, a new --volume-key-file gets the raw key. One that exists is for unlocking. */
static const char *take_destination(void)
{
	const char *path = opt_volume_key_file.text;
	struct stat st;

	if (!path || !strcmp(path, "-") || !lstat(path, &st))
		return NULL;
	cli_option_forget(&opt_volume_key_file);
	return path;
}

static int dump_with_key(struct cli_call *call)
{
	const char *destination = take_destination();
	struct {
		uint8_t bytes[BCS_VOLUME_KEY_MAX];
		char hex[2 * BCS_VOLUME_KEY_MAX + 1];
	} *key = bc_secret_alloc(sizeof(*key));
	size_t size;
	int err = key ? cli_take_volume(call, call->operands[0]) : -ENOMEM;

	if (!err)
		err = cli_check(bcs_dump_volume_key(call->volume, call->key, cli_flags(),
						    &call->json, key->bytes, &size));
	if (!err && destination) {
		err = save(destination, key->bytes, size) ?: cli_check_and_print(call, BCS_OK);
	} else if (!err) {
		json_object *report = json_tokener_parse(call->json);

		bc_report_text(report, "volume_key", "");
		bc_hex(key->hex, key->bytes, size);
		err = cli_report_print_with_secret(report, key->hex, 2 * size);
	}
	bc_secret_free(key);
	return err;
}

static int run_dump(struct cli_call *call)
{
	int err;

	if (opt_dump_volume_key.given)
		return dump_with_key(call);
	err = cli_take_volume(call, call->operands[0]);
	if (err)
		return err;
	return cli_check_and_print(call,
				   bcs_dump(call->volume, call->key, cli_flags(), &call->json));
}

const struct cli_verb verb_dump = {
	.name = "dump",
	.alias = "luksDump",
	.operands = "DEV",
	.summary = "show a volume's header",
	.details =
		"No key is needed, but without one nothing shown is authenticated. With "
		"--dump-volume-key, a --volume-key-file that does not exist yet gets the raw key.",
	.example = "bcryptsetup dump /dev/sdb1 --json",
	.options = CLI_OPTIONS(&opt_header, &opt_partition, &opt_dump_volume_key, &opt_force,
			       CLI_UNLOCK_OPTIONS, CLI_FOREIGN_OPTIONS),
	.run = run_dump,
};

static int run_probe(struct cli_call *call)
{
	bool ours;
	int err = cli_take_volume(call, call->operands[0]);

	if (!err)
		err = cli_check(
			bcs_probe(call->volume, &ours, opt_json.given ? &call->json : NULL));
	/* Scripts format what gives 4, so only "looked, and found nothing" may give that. */
	if (err)
		return -EIO;
	return cli_check_and_print(call, BCS_OK) ?: ours ? 0 : EXIT_NOT_OURS;
}

const struct cli_verb verb_probe = {
	.name = "probe",
	.operands = "DEV",
	.summary = "tell by the exit code whether a device is one of ours",
	.details =
		"Exits 0 if it is, even damaged, erased or newer; 4 if it is not; and 1 if it is "
		"missing or cannot be read. It needs no key. Before it gives 4, it searches for up "
		"to five seconds for a volume that has lost its start on a device that has grown.",
	.example = "bcryptsetup probe /dev/sdb1 && echo encrypted",
	.options = CLI_OPTIONS(&opt_header),
	.run = run_probe,
};
