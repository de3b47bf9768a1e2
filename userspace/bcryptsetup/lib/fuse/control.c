// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/fuse/control.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/base/text.h"

/* So that a command which stops half way does not hold up the server's timers for long. */
#define REQUEST_SECONDS 2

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

static void envelope_init(struct envelope *envelope, struct bc_fuse_request *request)
{
	*envelope = (struct envelope){
		.header = {
			.msg_iov = &envelope->content,
			.msg_iovlen = 1,
			.msg_control = envelope->attachment,
			.msg_controllen = sizeof(envelope->attachment),
		},
		.content = { request, sizeof(*request) },
	};
}

/* The folder's path may be too long for an address, so that goes through a descriptor. */
static int open_socket(const struct bc_fuse_volume *volume, bool listening)
{
	int folder = open(volume->record->folder, O_PATH | O_DIRECTORY | O_CLOEXEC), fd;
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	char name[32];

	if (folder < 0)
		return bc_fail_errno("%s", volume->record->folder);
	bc_fuse_socket_name(volume, name, sizeof(name));
	bc_text_format(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/%s", folder,
		       name);
	if (listening)
		unlinkat(folder, name, 0);
	fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (fd < 0 || (listening ? bind(fd, (void *)&address, sizeof(address)) || listen(fd, 16) :
				   connect(fd, (void *)&address, sizeof(address)))) {
		int err = bc_fail_errno("%s/%s", volume->record->folder, name);

		if (fd >= 0)
			close(fd);
		fd = err;
	}
	close(folder);
	return fd;
}

int bc_fuse_listen(const struct bc_fuse_volume *volume)
{
	return open_socket(volume, true);
}

static bool exchange(int connection, struct bc_fuse_request *request, int parcel,
		     struct answer *answer)
{
	struct envelope envelope;
	struct cmsghdr *attachment = (void *)envelope.attachment;

	envelope_init(&envelope, request);
	*attachment = (struct cmsghdr){
		.cmsg_len = CMSG_LEN(sizeof(int)),
		.cmsg_level = SOL_SOCKET,
		.cmsg_type = SCM_RIGHTS,
	};
	memcpy(CMSG_DATA(attachment), &parcel, sizeof(parcel));
	if (parcel < 0)
		envelope.header.msg_controllen = 0;
	return sendmsg(connection, &envelope.header, MSG_NOSIGNAL) == sizeof(*request) &&
	       TEMP_FAILURE_RETRY(recv(connection, answer, sizeof(*answer), 0)) == sizeof(*answer);
}

int bc_fuse_ask(const struct bc_fuse_volume *volume, struct bc_fuse_request request,
		const struct bc_secret *key)
{
	struct parcel parcel = { .fd = -1, .memory = MAP_FAILED };
	int err = key ? parcel_pack(&parcel, key) : 0;
	int connection = err ? -1 : open_socket(volume, false);
	struct answer answer;

	if (connection >= 0 && exchange(connection, &request, parcel.fd, &answer))
		err = answer.err ? bc_fail(answer.err, "%s", answer.message) : 0;
	else if (!err)
		err = bc_fail(
			-ENOTCONN,
			"the FUSE server of %s does not answer; close the volume and open it again",
			volume->record->name);
	if (connection >= 0)
		close(connection);
	parcel_wipe(&parcel);
	return err;
}

int bc_fuse_accept(int listener, struct bc_fuse_request *request, struct bc_secret *key)
{
	const struct timeval patience = { .tv_sec = REQUEST_SECONDS };
	int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC), parcel, err = 0;
	const struct cmsghdr *attachment;
	struct envelope envelope;

	if (connection < 0)
		return -EIO;
	envelope_init(&envelope, request);
	setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	if (recvmsg(connection, &envelope.header, MSG_CMSG_CLOEXEC) != sizeof(*request)) {
		err = -EIO;
	} else if ((attachment = CMSG_FIRSTHDR(&envelope.header))) {
		memcpy(&parcel, CMSG_DATA(attachment), sizeof(parcel));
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
	send(connection, &answer, sizeof(answer), MSG_NOSIGNAL);
	close(connection);
}
