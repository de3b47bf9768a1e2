// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/secret.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/output.h"
#include "cli/prompt.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/format/slots.h"
#include "lib/keys/credential.h"

#define FIRST_BUFFER 8192
/* How long a FIFO's writer has to turn up. Without one, waiting would never end. */
#define WRITER_WAIT_MS 500

struct cli_option opt_key_file = {
	.name = "key-file",
	.letter = 'd',
	.kind = CLI_PATHS,
	.value_name = "FILE",
	.help = "the secret is this file's exact bytes; - is standard input",
};
struct cli_option opt_keyfile_offset = {
	.name = "keyfile-offset",
	.kind = CLI_NUMBER,
	.value_name = "BYTES",
	.max = INT64_MAX,
	.help = "skip this much of the key file",
};
struct cli_option opt_keyfile_size = {
	.name = "keyfile-size",
	.letter = 'l',
	.kind = CLI_NUMBER,
	.value_name = "BYTES",
	.max = BC_FACTOR_MAX,
	.help = "take this much of the key file",
};
struct cli_option opt_key_slot = {
	.name = "key-slot",
	.letter = 'S',
	.kind = CLI_NUMBER,
	.value_name = "N",
	.max = BC_SLOTS - 1,
	.help = "the slot that the key is in, or that a new key goes to",
};
struct cli_option opt_tries = {
	.name = "tries",
	.letter = 'T',
	.kind = CLI_NUMBER,
	.value_name = "COUNT",
	.number = 3,
	.help = "how often a terminal is asked (default 3; 0 for no limit)",
};
struct cli_option opt_timeout = {
	.name = "timeout",
	.letter = 't',
	.kind = CLI_DURATION,
	.value_name = "TIME",
	.help = "give up if no secret comes within this time",
};

struct stream {
	int fd;
	const char *name;
	double deadline; /* 0 for none */
};

static struct stream stream_of(int fd, const char *name)
{
	return (struct stream){ fd, name,
				opt_timeout.number ? bc_clock() + (double)opt_timeout.number : 0 };
}

/* Bytes read, or 0 at the end. */
static ssize_t read_some(const struct stream *stream, void *buffer, size_t size)
{
	for (;;) {
		struct pollfd ready = { .fd = stream->fd, .events = POLLIN };
		double left = stream->deadline - bc_clock();
		int wait_ms = (int)MAX(MIN(left * 1000, 1000), 0);
		ssize_t got = poll(&ready, 1, stream->deadline ? wait_ms : -1);

		if (!got && left <= 0)
			return bc_fail(-ETIMEDOUT, "%s gave no key in time; raise --timeout",
				       stream->name);
		if (!got)
			continue;
		if (got > 0)
			got = read(stream->fd, buffer, size);
		if (got >= 0)
			return got;
		if (errno != EINTR && errno != EAGAIN)
			return bc_fail(-EINVAL, "cannot read a key from %s: %s", stream->name,
				       strerror(errno));
	}
}

static int enlarge(struct bc_secret *secret, size_t room)
{
	struct bc_secret larger;
	int err = bc_secret_init(&larger, room);

	if (err)
		return err;
	larger.size = secret->size;
	if (secret->size)
		memcpy(larger.data, secret->data, secret->size);
	bc_secret_clear(secret);
	*secret = larger;
	return 0;
}

/* In few steps, and no larger than need be: locked memory is scarce. */
static size_t next_room(int fd, size_t room)
{
	struct stat st;

	if (!fstat(fd, &st) && S_ISREG(st.st_mode) && (uint64_t)st.st_size >= room)
		return MIN((uint64_t)st.st_size, BC_FACTOR_MAX) + 1;
	return room ? room * 8 : FIRST_BUFFER;
}

static int read_up_to(struct bc_secret *secret, const struct stream *stream, size_t limit)
{
	size_t room = 0;

	while (secret->size < limit) {
		ssize_t got;

		if (secret->size == room) {
			room = next_room(stream->fd, room);
			room = MIN(room, limit);
			if (enlarge(secret, room))
				return -ENOMEM;
		}
		got = read_some(stream, secret->data + secret->size, room - secret->size);
		if (got <= 0)
			return (int)got;
		secret->size += got;
	}
	return 0;
}

static int check_length(const struct bc_secret *secret, const struct stream *stream, uint64_t size)
{
	uint8_t more;
	ssize_t got;

	if (secret->size < size)
		return bc_fail(-EINVAL, "%s has only %zu of the %" PRIu64 " bytes asked for",
			       stream->name, secret->size, size);
	if (!secret->size)
		return bc_fail(-ENODATA, "%s is empty, and an empty key is refused", stream->name);
	if (size || secret->size < BC_FACTOR_MAX)
		return 0;
	got = read_some(stream, &more, 1);
	if (got > 0)
		return bc_fail(-EMSGSIZE,
			       "%s is too long: a key has at most 8 MiB; use less of it with "
			       "--keyfile-size",
			       stream->name);
	return (int)got;
}

int cli_key_stream_read(struct bc_secret *secret, int fd, const char *name, uint64_t size)
{
	struct stream stream = stream_of(fd, name);
	int err;

	*secret = (struct bc_secret){ 0 };
	err = read_up_to(secret, &stream, size ?: BC_FACTOR_MAX) ?:
		      check_length(secret, &stream, size);
	if (err)
		bc_secret_clear(secret);
	return err;
}

static int skip(int fd, const char *name, uint64_t offset)
{
	struct stream stream = stream_of(fd, name);
	uint8_t unwanted[4096];
	ssize_t got = 1;

	if (!offset || lseek(fd, (off_t)offset, SEEK_CUR) >= 0)
		return 0;
	for (; offset && got > 0; offset -= got)
		got = read_some(&stream, unwanted, MIN(offset, sizeof(unwanted)));
	explicit_bzero(unwanted, sizeof(unwanted));
	return (int)MIN(got, 0);
}

/* tee() looks without taking: it gives 0 only for an empty pipe that nobody can write to. */
static bool has_writer(int fifo)
{
	struct pollfd ready = { .fd = fifo, .events = POLLIN };
	bool found = true;
	int copy[2];

	if (!poll(&ready, 1, WRITER_WAIT_MS) && !pipe2(copy, O_CLOEXEC)) {
		found = tee(fifo, copy[1], 1, SPLICE_F_NONBLOCK) != 0;
		close(copy[0]);
		close(copy[1]);
	}
	return found;
}

static int check_key_file(int fd, const char *path)
{
	struct stat st;

	if (fstat(fd, &st))
		return bc_fail_errno("cannot examine the key file %s", path);
	if (S_ISDIR(st.st_mode))
		return bc_fail(-EINVAL, "the key file %s is a directory; give a file", path);
	if (S_ISFIFO(st.st_mode) && !has_writer(fd))
		return bc_fail(-EINVAL,
			       "the key file %s is a FIFO that nothing writes to; start the writer "
			       "first",
			       path);
	if (isatty(fd))
		return bc_fail(-EINVAL, "the key file %s is a terminal; leave it out to be asked",
			       path);
	return 0;
}

static int read_standard_input(struct bc_secret *secret, uint64_t offset, uint64_t size)
{
	static const char name[] = "standard input";
	static bool used_up;

	if (used_up)
		return bc_fail(-EINVAL, "standard input can give only one key; use a file");
	if (isatty(STDIN_FILENO))
		return cli_passphrase_read(secret, "Key", name);
	used_up = !size;
	if (used_up)
		cli_reserve_stdin();
	return skip(STDIN_FILENO, name, offset) ?:
		       cli_key_stream_read(secret, STDIN_FILENO, name, size);
}

int cli_key_file_read(struct bc_secret *secret, const char *path, uint64_t offset, uint64_t size)
{
	int fd, err;

	*secret = (struct bc_secret){ 0 };
	if (!strcmp(path, "-"))
		return read_standard_input(secret, offset, size);
	fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0)
		return bc_fail(errno == EACCES ? -EACCES : -EINVAL,
			       "cannot open the key file %s: %s", path, strerror(errno));
	err = check_key_file(fd, path) ?: skip(fd, path, offset);
	if (!err)
		err = cli_key_stream_read(secret, fd, path, size);
	close(fd);
	return err;
}

int cli_passphrase_read(struct bc_secret *secret, const char *prompt, const char *name)
{
	char question[BC_MESSAGE_MAX];
	int err;

	*secret = (struct bc_secret){ 0 };
	snprintf(question, sizeof(question), "%s for %s: ", prompt, name);
	err = cli_prompt_secret(question, opt_timeout.number, secret);
	if (err || secret->size)
		return err;
	bc_secret_clear(secret);
	return bc_fail(-ENOKEY, "the passphrase is empty, and an empty one is refused");
}

int cli_secret_read(struct bc_secret *secret, const char *prompt, const char *name)
{
	*secret = (struct bc_secret){ 0 };
	if (opt_key_file.given > 1)
		return bc_fail(-EINVAL, "only --type tcrypt takes more than one key file");
	if (opt_key_file.given)
		return cli_key_file_read(secret, opt_key_file.text, opt_keyfile_offset.number,
					 opt_keyfile_size.number);
	if (opt_keyfile_offset.given || opt_keyfile_size.given)
		return bc_fail(-EINVAL, "--keyfile-offset and --keyfile-size need --key-file");
	return cli_passphrase_read(secret, prompt, name);
}

bool cli_secret_retry(int err, unsigned int attempt)
{
	if ((err != -EKEYREJECTED && err != -ENOKEY) || opt_key_file.given || !cli_interactive() ||
	    (opt_tries.number && attempt >= opt_tries.number))
		return false;
	cli_note("%s", bc_error_message());
	return true;
}
