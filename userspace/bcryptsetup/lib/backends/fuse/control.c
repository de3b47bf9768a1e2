// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/backends/fuse/control.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"

/* So that a command which stops half way does not hold up the server's timers for long. */
#define REQUEST_SECONDS 2
#define BORROW_SECONDS 10
#define PATH_SECONDS 1

struct answer {
	int err;
	char message[BC_MESSAGE_MAX];
};

struct envelope {
	struct msghdr header;
	struct iovec content;
	_Alignas(struct cmsghdr) char attachment[CMSG_SPACE(sizeof(int))];
};

/* A key travels in a file in memory, which we can lock and wipe; a socket's buffers we cannot. */
struct parcel {
	int fd;
	void *memory;
	size_t size;
};

static int parcel_pack(struct parcel *parcel, const struct bc_secret *key)
{
	parcel->size = key->size;
	parcel->fd = memfd_create("key", MFD_CLOEXEC);
	if (parcel->fd < 0 || ftruncate(parcel->fd, (off_t)key->size))
		return bc_fail_errno("cannot pass the key on");
	if (!key->size)
		return 0;
	parcel->memory = mmap(NULL, key->size, PROT_READ | PROT_WRITE, MAP_SHARED, parcel->fd, 0);
	if (parcel->memory == MAP_FAILED)
		return bc_fail_memory();
	if (mlock(parcel->memory, key->size))
		bc_warn("cannot lock memory, so the key may reach swap; raise `ulimit -l`");
	memcpy(parcel->memory, key->data, key->size);
	return 0;
}

static void parcel_wipe(struct parcel *parcel)
{
	if (parcel->memory != MAP_FAILED) {
		explicit_bzero(parcel->memory, parcel->size);
		munmap(parcel->memory, parcel->size);
	}
	if (parcel->fd >= 0)
		close(parcel->fd);
}

static int parcel_unpack(int fd, struct bc_secret *key)
{
	struct stat st;
	int err = fstat(fd, &st) ? -EIO : bc_secret_init(key, st.st_size);

	return err ?: pread(fd, key->data, key->size, 0) == st.st_size ? 0 : -EIO;
}

static void envelope_init(struct envelope *envelope, void *content, size_t size)
{
	*envelope = (struct envelope){
		.header = {
			.msg_iov = &envelope->content,
			.msg_iovlen = 1,
			.msg_control = envelope->attachment,
			.msg_controllen = sizeof(envelope->attachment),
		},
		.content = { content, size },
	};
}

/* With @fd, unless that is negative. */
static bool post(int connection, void *content, size_t size, int fd)
{
	struct envelope envelope;
	struct cmsghdr *attachment = (void *)envelope.attachment;

	envelope_init(&envelope, content, size);
	*attachment = (struct cmsghdr){
		.cmsg_len = CMSG_LEN(sizeof(int)),
		.cmsg_level = SOL_SOCKET,
		.cmsg_type = SCM_RIGHTS,
	};
	memcpy(CMSG_DATA(attachment), &fd, sizeof(fd));
	if (fd < 0)
		envelope.header.msg_controllen = 0;
	return sendmsg(connection, &envelope.header, MSG_NOSIGNAL) == (ssize_t)size;
}

/* Waits for @seconds, or with 0 for ever. *@fd is -1 if none came along. */
static bool collect(int connection, void *content, size_t size, int *fd, time_t seconds)
{
	const struct timeval patience = { .tv_sec = seconds };
	const struct cmsghdr *attachment;
	struct envelope envelope;

	*fd = -1;
	envelope_init(&envelope, content, size);
	setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	if (TEMP_FAILURE_RETRY(recvmsg(connection, &envelope.header, MSG_CMSG_CLOEXEC)) !=
	    (ssize_t)size)
		return false;
	attachment = CMSG_FIRSTHDR(&envelope.header);
	if (attachment)
		memcpy(fd, CMSG_DATA(attachment), sizeof(*fd));
	return true;
}

/* The folder's path may be too long for an address, so that goes through a descriptor. */
static int open_socket(const struct bc_fuse_volume *volume, bool listening, time_t seconds)
{
	const struct timeval patience = { .tv_sec = seconds };
	int folder = open(volume->state->folder, O_PATH | O_DIRECTORY | O_CLOEXEC), fd;
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	char name[32];

	if (folder < 0)
		return bc_fail_errno("%s", volume->state->folder);
	bc_fuse_socket_name(volume, name, sizeof(name));
	bc_text_format(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/%s", folder,
		       name);
	if (listening)
		unlinkat(folder, name, 0);
	fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) ||
	    (listening ? bind(fd, (void *)&address, sizeof(address)) || listen(fd, 16) :
			 connect(fd, (void *)&address, sizeof(address)))) {
		int err = bc_fail_errno("%s/%s", volume->state->folder, name);

		if (fd >= 0)
			close(fd);
		fd = err;
	}
	close(folder);
	return fd;
}

int bc_fuse_listen(const struct bc_fuse_volume *volume)
{
	return open_socket(volume, true, 0);
}

/* Advice is worded here, since only our host knows its own terms. */
static int take_answer(const struct bc_fuse_volume *volume, const struct answer *answer)
{
	if (answer->err == -EKEYREJECTED)
		return bc_fail(answer->err,
			       "that is not the volume key that %s had; check {header}",
			       volume->state->name);
	return answer->err ? bc_fail(answer->err, "%s", answer->message) : 0;
}

int bc_fuse_ask(const struct bc_fuse_volume *volume, struct bc_fuse_request request,
		const struct bc_secret *key)
{
	struct parcel parcel = { .fd = -1, .memory = MAP_FAILED };
	int err = key ? parcel_pack(&parcel, key) : 0;
	int connection = err ? -1 : open_socket(volume, false, 0);
	struct answer answer;
	int none;

	bc_debug("sending request %d to the FUSE server of %s", request.verb, volume->state->name);
	if (connection >= 0 && post(connection, &request, sizeof(request), parcel.fd) &&
	    collect(connection, &answer, sizeof(answer), &none, 0))
		err = take_answer(volume, &answer);
	else if (!err)
		err = bc_fail(
			-ENOTCONN,
			"the FUSE server of %s does not answer; close the volume and open it again",
			volume->state->name);
	if (connection >= 0)
		close(connection);
	parcel_wipe(&parcel);
	return err;
}

static bool query(const struct bc_fuse_volume *volume, enum bc_fuse_verb verb, time_t seconds,
		  void *reply, size_t size, int *fd)
{
	struct bc_fuse_request request = { .verb = verb };
	int connection = open_socket(volume, false, seconds);
	bool answered = connection >= 0 && post(connection, &request, sizeof(request), -1) &&
			collect(connection, reply, size, fd, seconds);

	if (connection >= 0)
		close(connection);
	return answered;
}

int bc_fuse_borrow_device(const struct bc_fuse_volume *volume)
{
	struct answer answer;
	int fd = -1;

	query(volume, BC_FUSE_LEND_DEVICE, BORROW_SECONDS, &answer, sizeof(answer), &fd);
	return fd < 0 ? -ENOTCONN : fd;
}

/* Not by borrowing: even to close a file can wait on the file system that holds it. */
void bc_fuse_ask_path(const struct bc_fuse_volume *volume, char path[PATH_MAX])
{
	char told[PATH_MAX];
	int none;

	if (query(volume, BC_FUSE_LOCATE, PATH_SECONDS, told, sizeof(told), &none) &&
	    told[0] == '/')
		bc_text_copy(path, PATH_MAX, told);
}

int bc_fuse_accept(int listener, struct bc_fuse_request *request, struct bc_secret *key)
{
	int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC), parcel, err = 0;

	if (connection < 0)
		return -EIO;
	if (!collect(connection, request, sizeof(*request), &parcel, REQUEST_SECONDS)) {
		err = -EIO;
	} else if (parcel >= 0) {
		err = parcel_unpack(parcel, key);
		close(parcel);
	}
	if (err)
		close(connection);
	return err ?: connection;
}

void bc_fuse_answer(int connection, int err)
{
	struct answer answer = { .err = err };

	if (err)
		bc_text_copy(answer.message, sizeof(answer.message), bc_error_message());
	post(connection, &answer, sizeof(answer), -1);
	close(connection);
}

void bc_fuse_lend(int connection, int fd)
{
	post(connection, &(struct answer){ 0 }, sizeof(struct answer), fd);
	close(connection);
}

void bc_fuse_tell_path(int connection, char path[PATH_MAX])
{
	post(connection, path, PATH_MAX, -1);
	close(connection);
}
