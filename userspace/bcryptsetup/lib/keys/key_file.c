// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/keys/key_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/host.h"
#include "lib/codec/bytes.h"
#include "lib/crypto/credential.h"
#include "lib/crypto/key_search.h"
#include "lib/keys/ask.h"

#define FIRST_BUFFER 8192
#define POLL_NS 500000000

struct stream {
	int fd;
	const char *name;
	double deadline; /* 0 for none */
	bool is_fifo; /* one that we opened, so that reading it never blocks */
	bool is_stdin, began, announced;
};

static struct stream stream_of(const struct bcs_key *key, int fd, const char *name)
{
	return (struct stream){
		.fd = fd,
		.name = name,
		.deadline = key->params.timeout ? bc_clock() + (double)key->params.timeout : 0,
	};
}

/* Bytes read, or 0 at the end. */
static ssize_t read_some(struct stream *stream, void *buffer, size_t size)
{
	for (;;) {
		struct pollfd ready = { .fd = stream->fd, .events = POLLIN };
		int events = ppoll(&ready, 1, &(struct timespec){ .tv_nsec = POLL_NS }, NULL);
		ssize_t got = -1;

		if (events > 0 || (!events && stream->is_fifo))
			got = read(stream->fd, buffer, size);
		else if (!events)
			errno = EAGAIN;
		stream->began |= got > 0;
		/* Before its first writer comes, a FIFO reads as empty, but poll() stays quiet. */
		if (got >= 0 && (events || stream->began))
			return got;
		if (got < 0 && errno != EINTR && errno != EAGAIN)
			return bc_fail(-EINVAL, "cannot read a key from %s: %s", stream->name,
				       strerror(errno));
		if (stream->deadline && bc_clock() >= stream->deadline)
			return bc_fail(-ETIMEDOUT, "%s gave no key in time; %sraise the timeout",
				       stream->name, got ? "" : "start the FIFO's writer, or ");
		if (!got && !stream->announced)
			bc_note("waiting for a program to write the key to the FIFO %s",
				stream->name);
		stream->announced |= !got;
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

static int read_up_to(struct bc_secret *secret, struct stream *stream, size_t limit)
{
	size_t room = secret->size;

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

static int check_length(const struct bc_secret *secret, struct stream *stream, uint64_t size)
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
			       "%s is too long: a key has at most 8 MiB; use a shorter one",
			       stream->name);
	return (int)got;
}

static int read_key(struct bc_secret *secret, struct stream *stream, uint64_t size)
{
	int err = read_up_to(secret, stream, size ?: BC_FACTOR_MAX) ?:
			  check_length(secret, stream, size);

	if (err)
		bc_secret_clear(secret);
	return err;
}

int bc_key_stream_read(const struct bcs_key *key, struct bc_secret *secret, int fd,
		       const char *name)
{
	struct stream stream = stream_of(key, fd, name);

	*secret = (struct bc_secret){ 0 };
	return read_key(secret, &stream, 0);
}

static int skip(struct stream *stream, uint64_t offset)
{
	uint8_t unwanted[4096];
	ssize_t got = 1;

	if (!offset || lseek(stream->fd, (off_t)offset, SEEK_CUR) >= 0)
		return 0;
	for (; offset && got > 0; offset -= got)
		got = read_some(stream, unwanted, MIN(offset, sizeof(unwanted)));
	explicit_bzero(unwanted, sizeof(unwanted));
	return (int)MIN(got, 0);
}

static bool is_stdin(const char *path)
{
	return bc_host()->params.use_stdin && !strcmp(path, "-");
}

/* Close it after a failure too. */
static int open_stream(const struct bcs_key *key, struct stream *stream, const char *path)
{
	struct stat st;

	if (is_stdin(path)) {
		*stream = stream_of(key, STDIN_FILENO, "standard input");
		stream->is_stdin = true;
		if (bc_host()->stdin_is_taken)
			return bc_fail(-EINVAL, "standard input can give only one key; use a file");
		return 0;
	}
	*stream = stream_of(key, open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC), path);
	bc_debug("reading a secret from %s", path);
	if (stream->fd < 0)
		return bc_fail(errno == EACCES ? -EACCES : -EINVAL,
			       "cannot open the key file %s: %s", path, strerror(errno));
	if (fstat(stream->fd, &st))
		return bc_fail_errno("cannot examine the key file %s", path);
	if (S_ISDIR(st.st_mode))
		return bc_fail(-EINVAL, "the key file %s is a directory; give a file", path);
	if (isatty(stream->fd))
		return bc_fail(-EINVAL, "the key file %s is a terminal; give - to be asked", path);
	stream->is_fifo = S_ISFIFO(st.st_mode);
	return 0;
}

static void close_stream(const struct stream *stream, bool used_up)
{
	if (!stream->is_stdin && stream->fd >= 0)
		close(stream->fd);
	if (stream->is_stdin && used_up)
		bc_host()->stdin_is_taken = true;
}

int bc_key_file_read(struct bcs_key *key, struct bc_secret *secret, const char *path,
		     uint64_t offset, uint64_t size)
{
	struct stream stream;
	int err;

	*secret = (struct bc_secret){ 0 };
	if (is_stdin(path) && isatty(STDIN_FILENO))
		return bc_ask_passphrase(key, BCS_ASK_PASSPHRASE, "Key", "standard input", secret);
	err = open_stream(key, &stream, path) ?: skip(&stream, offset);
	if (!err)
		err = read_key(secret, &stream, size);
	close_stream(&stream, !size);
	return err;
}

int bc_key_part_read(struct bcs_key *key, struct bc_secret *secret, const char *size_setting)
{
	const struct bcs_key_params *params = &key->params;
	int err = bc_key_file_read(key, secret, params->key_file, params->key_file_offset,
				   params->key_file_size);

	if (err == -EMSGSIZE)
		return bc_fail(err, "%s, or take part of it with %s", bc_error_message(),
			       bc_words_of(size_setting));
	return err;
}

int bc_key_factor_read(struct bcs_key *key, struct bc_secret *factor)
{
	const char *path = key->params.factor_file;
	struct stat st;
	int err;

	*factor = (struct bc_secret){ 0 };
	if (!path)
		return 0;
	if (key->factor.size)
		return bc_secret_copy(factor, key->factor.data, key->factor.size);
	err = bc_key_file_read(key, factor, path, 0, 0);
	if (err || (!is_stdin(path) && !stat(path, &st) && S_ISREG(st.st_mode)))
		return err;
	return bc_secret_copy(&key->factor, factor->data, factor->size);
}

/* Random bytes all but never pass. @start may end within a character. */
static bool may_be_text(const struct bc_secret *start)
{
	if (bc_is_utf16(start->data, start->size))
		return true;
	for (size_t cut = 0; cut < MIN(start->size, 4); cut++)
		if (bc_is_utf8(start->data, start->size - cut))
			return true;
	return false;
}

int bc_key_volume_text_read(struct bcs_key *key, struct bc_secret *text, size_t size)
{
	const char *path = key->params.volume_key_file;
	struct stream stream;
	bool is_text = false;
	int err;

	*text = (struct bc_secret){ 0 };
	if (is_stdin(path) && isatty(STDIN_FILENO))
		return bc_ask_passphrase(key, BCS_ASK_PASSPHRASE, "Volume key", "standard input",
					 text);
	err = open_stream(key, &stream, path) ?: read_up_to(text, &stream, size);
	if (!err && text->size == size)
		is_text = may_be_text(text);
	if (is_text)
		err = read_up_to(text, &stream, BC_SHEET_MAX);
	close_stream(&stream, is_text);
	return err;
}

int bc_key_line_check(const struct bc_secret *line)
{
	if (line->size > BCS_PASSPHRASE_MAX)
		return bc_fail(-EMSGSIZE, "the passphrase is longer than %d bytes; shorten it",
			       BCS_PASSPHRASE_MAX);
	return 0;
}

int bc_key_line_read(const struct bcs_key *key, struct bc_secret *line)
{
	struct stream stream = stream_of(key, STDIN_FILENO, "standard input");
	const size_t room = BCS_PASSPHRASE_MAX + 2; /* with a CR and an LF */
	ssize_t got = 1;
	int err = bc_secret_init(line, room);

	if (err)
		return err;
	for (line->size = 0; line->size < room; line->size++) {
		uint8_t *byte = line->data + line->size;

		got = read_some(&stream, byte, 1);
		if (got <= 0)
			break;
		if (*byte == '\n') {
			line->size -= line->size && byte[-1] == '\r';
			break;
		}
	}
	if (got == -ETIMEDOUT)
		return bc_fail(-ETIMEDOUT, "no passphrase came in time; raise the timeout");
	/* EBADF: standard input was closed. */
	if (!line->size && (!got || (got < 0 && errno == EBADF)))
		return bc_fail(-ENODATA, "no passphrase was given; type or pipe one");
	return got < 0 ? (int)got : bc_key_line_check(line);
}
