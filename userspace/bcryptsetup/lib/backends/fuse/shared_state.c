// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/backends/fuse/shared_state.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "lib/backends/fuse/runtime_folder.h"
#include "lib/mapping/mounted.h"

/*
 * A server outlives an upgrade, so whoever changes the shared state or a request changes this. Fields
 * may be added at the end while they fit the last page, where a shorter file reads as zeros.
 */
#define MAGIC 0x3130657375666362ull
#define SUFFIX ".record"
#define FIRST_SIZE offsetof(struct bc_fuse_state, conversion)

_Static_assert(FIRST_SIZE / 4096 == (sizeof(struct bc_fuse_state) - 1) / 4096, "it fits that page");

/* The server locks two bytes of the file: one until it exits, and one until the next event. */
#define LIFE_BYTE 0
#define EVENT_BYTE(event) (1 + (off_t)(event))

struct lookup {
	struct bc_fuse_volume *volume;
	const char *name;
};

struct listing {
	int (*visit)(const char *name, void *context);
	void *context;
};

static void record_path(const char *folder, const char *name, char path[PATH_MAX])
{
	bc_text_format(path, PATH_MAX, "%s/.%s" SUFFIX, folder, name);
}

void bc_fuse_state_layout(const struct bc_fuse_state *state, struct bc_layout *layout,
			  struct bc_layout *second)
{
	*layout = (struct bc_layout){
		.key.size = state->key_size,
		.sector_size = state->sector_size,
		.iv_offset = state->iv_offset,
		.iv_large_sectors = state->iv_large_sectors,
		.offset = state->offset,
		.size = state->size,
		.conversion = { state->conversion.operation, state->conversion.done,
				state->conversion.segments, NULL, NULL },
	};
	bc_text_copy(layout->uuid, sizeof(layout->uuid), state->uuid);
	bc_text_copy(layout->cipher, sizeof(layout->cipher), state->cipher);
	if (!second || !state->conversion.second_cipher[0])
		return;
	*second = (struct bc_layout){ .sector_size = state->conversion.second_sector_size };
	bc_text_copy(second->cipher, sizeof(second->cipher), state->conversion.second_cipher);
	layout->conversion.second = second;
}

void bc_fuse_file_path(const struct bc_fuse_state *state, char path[PATH_MAX])
{
	bc_text_format(path, PATH_MAX, "%s/%s", state->folder, state->name);
}

void bc_fuse_socket_name(const struct bc_fuse_volume *volume, char *name, size_t size)
{
	struct stat st = { 0 };

	fstat(volume->fd, &st);
	bc_text_format(name, size, ".%ju.socket", (uintmax_t)st.st_ino);
}

static int lock_byte(const struct bc_fuse_volume *volume, int command, short type, off_t byte)
{
	struct flock lock = { .l_type = type, .l_start = byte, .l_len = 1 };

	return TEMP_FAILURE_RETRY(fcntl(volume->fd, command, &lock));
}

bool bc_fuse_is_served(const struct bc_fuse_volume *volume)
{
	struct flock lock = { .l_type = F_RDLCK, .l_start = LIFE_BYTE, .l_len = 1 };

	return fcntl(volume->fd, F_OFD_GETLK, &lock) || lock.l_type != F_UNLCK;
}

void bc_fuse_await_end(const struct bc_fuse_volume *volume)
{
	lock_byte(volume, F_OFD_SETLKW, F_RDLCK, LIFE_BYTE);
}

void bc_fuse_announce(const struct bc_fuse_volume *volume)
{
	uint32_t event = volume->state->event;

	lock_byte(volume, F_OFD_SETLK, F_WRLCK, EVENT_BYTE(event + 1));
	volume->state->event = event + 1;
	lock_byte(volume, F_OFD_SETLK, F_UNLCK, EVENT_BYTE(event));
}

void bc_fuse_await_event(const struct bc_fuse_volume *volume, uint32_t event)
{
	lock_byte(volume, F_OFD_SETLKW, F_RDLCK, EVENT_BYTE(event));
}

int bc_fuse_state_map(struct bc_fuse_volume *volume)
{
	struct stat st;
	uint64_t magic;
	void *memory;

	if (fstat(volume->fd, &st) || st.st_size < (off_t)FIRST_SIZE ||
	    pread(volume->fd, &magic, sizeof(magic), 0) != sizeof(magic) || magic != MAGIC)
		return bc_fail(-EPROTONOSUPPORT,
			       "not the record of a volume that this version opened");
	memory = mmap(NULL, sizeof(*volume->state), PROT_READ | PROT_WRITE, MAP_SHARED, volume->fd,
		      0);
	if (memory == MAP_FAILED)
		return bc_fail_memory();
	volume->state = memory;
	return 0;
}

void bc_fuse_state_close(struct bc_fuse_volume *volume)
{
	if (volume->state)
		munmap(volume->state, sizeof(*volume->state));
	if (volume->fd >= 0)
		close(volume->fd);
	*volume = (struct bc_fuse_volume){ .fd = -1 };
}

int bc_fuse_state_create(struct bc_fuse_volume *volume, struct bc_fuse_state *content)
{
	char draft[PATH_MAX], path[PATH_MAX];
	int err = bc_fuse_folder_make(content->folder);

	*volume = (struct bc_fuse_volume){ .fd = -1 };
	if (err)
		return err;
	content->magic = MAGIC;
	record_path(content->folder, content->name, path);
	bc_text_format(draft, sizeof(draft), "%s/.XXXXXX", content->folder);
	volume->fd = mkostemp(draft, O_CLOEXEC);
	if (volume->fd < 0)
		return bc_fail_errno("cannot write to %s", content->folder);

	/*
	 * It gets its name only once it is complete and locked; if two processes want that name,
	 * link() fails for one.
	 */
	errno = ENOSPC;
	if (write(volume->fd, content, sizeof(*content)) != sizeof(*content) ||
	    lock_byte(volume, F_OFD_SETLK, F_WRLCK, LIFE_BYTE) ||
	    lock_byte(volume, F_OFD_SETLK, F_WRLCK, EVENT_BYTE(0)))
		err = bc_fail_errno("cannot write to %s", content->folder);
	err = err ?: bc_fuse_state_map(volume);
	if (!err && link(draft, path))
		err = errno == EEXIST ?
			      bc_fail(-EBUSY, "the name %s has just been taken; choose another",
				      content->name) :
			      bc_fail_errno("cannot write to %s", content->folder);
	unlink(draft);
	if (err)
		bc_fuse_state_close(volume);
	return err;
}

static int open_in(const char *folder, void *context)
{
	const struct lookup *lookup = context;
	char path[PATH_MAX];
	int err;

	record_path(folder, lookup->name, path);
	lookup->volume->fd = open(path, O_RDWR | O_CLOEXEC);
	if (lookup->volume->fd < 0)
		return errno == ENOENT ? 0 : bc_fail_errno("cannot read %s", path);
	err = bc_fuse_state_map(lookup->volume);
	if (!err)
		return 1;
	bc_fuse_state_close(lookup->volume);
	return bc_fail(err, "%s: %s", path, bc_error_message());
}

int bc_fuse_state_open(struct bc_fuse_volume *volume, const char *name)
{
	int result;

	*volume = (struct bc_fuse_volume){ .fd = -1 };
	result = bc_fuse_folder_each(open_in, &(struct lookup){ volume, name });
	return volume->state ? 0 : result < 0 ? result : -ENODEV;
}

static int names_in(const char *folder, void *context)
{
	const struct listing *listing = context;
	struct dirent **entries;
	int count = scandir(folder, &entries, NULL, alphasort), result = 0;

	for (int i = 0; i < count; i++) {
		char *name = entries[i]->d_name, *ending = strrchr(name, '.');

		if (!result && name[0] == '.' && ending > name && !strcmp(ending, SUFFIX)) {
			*ending = '\0';
			result = listing->visit(name + 1, listing->context);
		}
		free(entries[i]);
	}
	if (count >= 0)
		free(entries);
	return result;
}

int bc_fuse_state_names(int (*visit)(const char *name, void *context), void *context)
{
	return bc_fuse_folder_each(names_in, &(struct listing){ visit, context });
}

bool bc_fuse_state_is_removed(const struct bc_fuse_volume *volume)
{
	struct stat st;

	return !fstat(volume->fd, &st) && !st.st_nlink;
}

int bc_fuse_state_remove(const struct bc_fuse_volume *volume)
{
	const struct bc_fuse_state *state = volume->state;
	char path[PATH_MAX], socket[32];

	if (bc_fuse_state_is_removed(volume))
		return 0;
	bc_fuse_file_path(state, path);
	if (unlink(path) && errno == EBUSY) {
		int err = bc_mount_detach(path, true);

		if (err)
			return err;
		unlink(path);
	}
	bc_fuse_socket_name(volume, socket, sizeof(socket));
	bc_text_format(path, sizeof(path), "%s/%s", state->folder, socket);
	unlink(path);
	record_path(state->folder, state->name, path);
	return unlink(path) && errno != ENOENT ? bc_fail_errno("cannot remove %s", path) : 0;
}
