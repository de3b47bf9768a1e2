// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/foreign/loopaes_keys.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "lib/foreign/libcryptsetup.h"

struct state {
	struct bc_loopaes_request request;
	struct bc_secret keys;
	size_t key_count;
};

/* libcryptsetup takes these keys only by a path. Unlike a file's pages, a pipe's stay out of swap. */
static int activate(struct crypt_device *context, const struct bc_secret *keys, const char *name,
		    uint32_t flags)
{
	char path[40];
	int ends[2], err;

	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK))
		return -errno;
	err = write(ends[1], keys->data, keys->size) == (ssize_t)keys->size ? 0 : -EFBIG;
	close(ends[1]);
	bc_text_format(path, sizeof(path), "/proc/self/fd/%d", ends[0]);
	if (!err)
		err = BC_SERIAL(crypt_activate_by_keyfile_device_offset(
			context, name, CRYPT_ANY_SLOT, path, keys->size, 0, flags));
	close(ends[0]);
	return err;
}

/* With no @name, only the keys are derived. "Formatting" this type writes nothing. */
static int run(const struct state *state, const char *path, const char *name, uint32_t flags)
{
	const struct bc_loopaes_request *request = &state->request;
	struct crypt_params_loopaes params = {
		.hash = request->hash,
		.offset = request->offset / BC_SECTOR,
		.skip = request->iv_offset,
	};
	struct crypt_device *context;
	int err = bc_cryptsetup_init(&context, path);

	if (!err)
		err = BC_SERIAL(crypt_format(context, CRYPT_LOOPAES, request->cipher, NULL, NULL, NULL, request->key_size, &params)) ?:
			      activate(context, &state->keys, name, flags);
	bc_cryptsetup_free(context);
	return MIN(err, 0);
}

static int map(const struct bc_layout *layout, const char *path, const char *name, bool read_only)
{
	return bc_cryptsetup_mapped(layout, run(layout->delegate.state, path, name,
						bc_cryptsetup_flags(layout, read_only)));
}

static void release(void *memory)
{
	struct state *state = memory;

	bc_secret_clear(&state->keys);
	free(state);
}

static size_t count_lines(const struct bc_secret *keys)
{
	size_t count = 0;

	for (size_t i = 1; i < keys->size; i++)
		count += strchr("\r\n", keys->data[i]) && !strchr("\r\n", keys->data[i - 1]);
	return count;
}

/* Its keys are checked before anything is mapped. */
static int check_keys(const struct state *state, const struct bc_device *data)
{
	int err = run(state, data->route ?: data->path, NULL, 0);

	if (!err)
		return 0;
	return bc_fail(
		err == -ENOMEM ? err : -EINVAL,
		"%s: no loop-AES keys come of this (%s); the key file must have 1, 64 or 65 "
		"lines of one length, the last with its newline, and the hash must be a known one as long as the key",
		data->path, bc_cryptsetup_reason(err));
}

int bc_loopaes_layout(struct bc_layout *layout, const struct bc_loopaes_request *request,
		      const struct bc_secret *keys, const struct bc_device *data)
{
	struct state *state = calloc(1, sizeof(*state));

	if (!state)
		return bc_fail_memory();
	*state = (struct state){ .request = *request, .key_count = count_lines(keys) };
	*layout = (struct bc_layout){
		.type = "loopaes",
		.sector_size = BC_SECTOR,
		.iv_offset = request->iv_offset,
		.offset = request->offset,
		.delegate = { "a loop-AES volume", map, state, release },
	};
	bc_text_format(layout->cipher, sizeof(layout->cipher), "%s%s", request->cipher,
		       state->key_count == 1 ? "-cbc-plain64" : ":64-cbc-lmk");
	return bc_foreign_fit(layout, data)				    ?:
		       bc_secret_copy(&state->keys, keys->data, keys->size) ?:
									      check_keys(state, data);
}

size_t bc_loopaes_key_size(const struct bc_layout *layout)
{
	const struct state *state = layout->delegate.state;

	return state->key_count * state->request.key_size;
}
