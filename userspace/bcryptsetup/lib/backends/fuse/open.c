// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/process.h"
#include "base/text.h"
#include "lib/cipher/cipher.h"
#include "lib/cipher/spec.h"
#include "lib/device/sysfs.h"
#include "lib/backends/fuse/backend.h"
#include "lib/backends/fuse/control.h"
#include "lib/backends/fuse/block_device.h"
#include "lib/backends/fuse/server.h"

static int check_system(void)
{
	char path[PATH_MAX];

	if (access("/dev/fuse", R_OK | W_OK))
		return bc_fail(-EOPNOTSUPP, "FUSE is not available (/dev/fuse: %s)",
			       strerror(errno));
	if (geteuid() == 0 && access("/dev/loop-control", R_OK | W_OK))
		return bc_fail(-EOPNOTSUPP, "FUSE needs a loop device (/dev/loop-control: %s)",
			       strerror(errno));
	if (geteuid() != 0 && !bc_process_find("fusermount3", path, sizeof(path)))
		return bc_fail(-EOPNOTSUPP,
			       "FUSE needs fusermount3 (install fuse3, or use {bcs_export()})");
	return 0;
}

static int check_layout(const struct bc_layout *layout)
{
	if (layout->integrity.algorithm[0])
		return bc_fail(-EOPNOTSUPP, "the fuse back end cannot check integrity (%s)",
			       layout->integrity.algorithm);
	if (!strcmp(layout->type, BC_SWAP_TYPE))
		return bc_fail(-EOPNOTSUPP, "swap through FUSE would hang the machine");
	return 0;
}

int bc_fuse_check(const struct bc_layout *layout)
{
	return check_layout(layout)   ?:
		       check_system() ?:
					bc_cipher_check_userspace(layout->cipher, layout->key.size);
}

static void describe_conversion(struct bc_fuse_state *state, const struct bc_layout *layout)
{
	const struct bc_layout *second = layout->conversion.second;
	struct bc_segments *segments = &state->conversion.segments;

	state->conversion.operation = layout->conversion.operation;
	state->conversion.done = layout->conversion.done;
	*segments = layout->conversion.segments;
	for (unsigned int i = 0; i < segments->count; i++)
		segments->list[i].offset += segments->list[i].elsewhere ? BC_FUSE_ELSEWHERE_AT : 0;
	if (!second)
		return;
	bc_text_copy(state->conversion.second_cipher, sizeof(state->conversion.second_cipher),
		     second->cipher);
	state->conversion.second_sector_size = second->sector_size;
}

static int copy_elsewhere(const struct bc_fuse_volume *volume, const struct bc_device *elsewhere)
{
	off_t done = 0;

	if (elsewhere && lseek(volume->fd, BC_FUSE_ELSEWHERE_AT, SEEK_SET) < 0)
		return bc_fail_errno("cannot write in %s", volume->state->folder);
	while (elsewhere && (uint64_t)done < elsewhere->size)
		if (sendfile(volume->fd, elsewhere->fd, &done, elsewhere->size - done) <= 0)
			return bc_fail_errno("cannot write in %s", volume->state->folder);
	return 0;
}

static int send_keys(const struct bc_fuse_volume *volume, const struct bc_layout *layout)
{
	const struct bc_fuse_request start = { .verb = BC_FUSE_START };
	const struct bc_layout *second = layout->conversion.second;
	struct bc_secret both;
	int err;

	if (!second)
		return bc_fuse_ask(volume, start, &layout->key);
	err = bc_secret_init(&both, layout->key.size + second->key.size);
	if (err)
		return err;
	memcpy(mempcpy(both.data, layout->key.data, layout->key.size), second->key.data,
	       second->key.size);
	err = bc_fuse_ask(volume, start, &both);
	bc_secret_clear(&both);
	return err;
}

static int describe(struct bc_fuse_state *state, const struct bc_open_request *request)
{
	const struct bc_layout *layout = request->layout;
	const struct bc_device *device = request->device;
	struct bc_cipher *cipher;
	uint8_t instance[16];
	int err;

	*state = (struct bc_fuse_state){
		.key_size = layout->key.size,
		.sector_size = layout->sector_size,
		.iv_offset = layout->iv_offset,
		.iv_large_sectors = layout->iv_large_sectors,
		.offset = layout->offset,
		.size = layout->size,
		.read_only = request->read_only,
		.timeouts = request->timeouts,
		.device_devno = device->devno,
		.device_inode = device->inode,
		.device_block_size = device->is_block ? device->block_size : 0,
		.device_in_sysfs = bc_sysfs_is_present(device->devno),
	};
	bc_text_copy(state->name, sizeof(state->name), request->name);
	bc_text_copy(state->type, sizeof(state->type), layout->type);
	bc_text_copy(state->uuid, sizeof(state->uuid), layout->uuid);
	bc_text_copy(state->cipher, sizeof(state->cipher), layout->cipher);
	describe_conversion(state, layout);
	bc_device_locate(device, state->device);
	err = bc_random(instance, sizeof(instance)) ?: bc_cipher_new(&cipher, layout);
	if (err)
		return err;
	bc_hex(state->instance, instance, sizeof(instance));
	bc_text_copy(state->engine, sizeof(state->engine), bc_cipher_engine(cipher));
	bc_cipher_free(cipher);
	return 0;
}

static int launch(const struct bc_fuse_volume *volume, const struct bc_device *device)
{
	const char *const argv[] = { "bcryptsetup", BC_FUSE_SERVER_VERB, volume->state->name,
				     NULL };
	char path[PATH_MAX];
	int listener, err;

	bc_fuse_file_path(volume->state, path);
	if (mknod(path, S_IFREG | 0600, 0) && errno != EEXIST)
		return bc_fail_errno("cannot create %s", path);
	listener = bc_fuse_listen(volume);
	if (listener < 0)
		return listener;
	err = bc_process_start_helper_with(
		argv, (const int[]){ volume->fd, listener, device->fd, device->claim_fd },
		device->claim_fd < 0 ? 3 : 4);
	close(listener);
	return err ? bc_fail(err, "cannot start the FUSE server: %s", bc_error_message()) : 0;
}

/*
 * The first call on the file returns once the kernel and the server have finished their handshake.
 */
static int make_ready(struct bc_fuse_state *state)
{
	char path[PATH_MAX];
	struct stat st;

	bc_fuse_file_path(state, path);
	if (stat(path, &st))
		return bc_fail_errno("%s", path);
	return geteuid() == 0 ? bc_fuse_loop_create(state) : 0;
}

static void undo(const struct bc_fuse_volume *volume, int err)
{
	struct bc_failure failure = bc_failure_save(err);

	bc_fuse_ask(volume, (struct bc_fuse_request){ .verb = BC_FUSE_END_NOW }, NULL);
	bc_fuse_await_end(volume);
	bc_fuse_loop_unlink(volume);
	bc_fuse_loop_let_go(volume->state);
	bc_fuse_state_remove(volume);
	bc_failure_restore(&failure);
}

int bc_fuse_open(const struct bc_open_request *request)
{
	struct bc_fuse_state content;
	struct bc_fuse_volume volume;
	int err = check_layout(request->layout) ?: check_system();

	err = err ?: describe(&content, request) ?: bc_fuse_state_create(&volume, &content);
	if (err)
		return err;
	err = copy_elsewhere(&volume, request->layout->conversion.elsewhere) ?:
		      launch(&volume, request->device);
	if (err)
		bc_fuse_state_remove(&volume);
	/* From here on, the server alone holds the file locks that show that it is running. */
	bc_fuse_state_close(&volume);
	if (err)
		return err;

	err = bc_fuse_state_open(&volume, request->name);
	if (err)
		return err == -ENODEV ? bc_fail(err, "%s was closed at once", request->name) : err;
	err = send_keys(&volume, request->layout) ?: make_ready(volume.state);
	if (err)
		undo(&volume, err);
	else if (request->layout->allow_discards)
		bc_warn("the fuse back end passes no discards on to %s", request->device->path);
	bc_fuse_state_close(&volume);
	return err;
}
