// SPDX-License-Identifier: GPL-2.0-or-later
/* Copying all of the cleartext out of a volume, or into one. */
#include <unistd.h>

#include "base/text.h"
#include "lib/lookup/lookup.h"
#include "lib/ops/unlock.h"
#include "lib/transfer/transfer.h"

static bool is_overwritten(const char *file, const void *output)
{
	return bc_stream_would_write(output, file);
}

/* Not even BCS_FORCE overwrites what the volume cannot be opened without. */
static int check_not_needed(const char *path, const struct bc_source *source)
{
	const char *setting = bc_key_find_file(source->request->key, is_overwritten, path);
	const char *header_name = source->request->volume.header;
	char header[PATH_MAX];

	if (bc_stream_would_write_to(path, source->data->fd))
		return bc_fail(-EINVAL,
			       "the output is the volume %s itself; export to another file",
			       source->data->path);
	if (header_name && !bc_lookup(header_name, header) && is_overwritten(header, path))
		setting = "{header}";
	if (setting)
		return bc_fail(-EINVAL, "the output is the file of %s; export to another",
			       bc_words_of(setting));
	return 0;
}

static int export(struct bc_request *request, const char *path)
{
	struct bc_source source = { .request = request, .use = BC_SOURCE_READ };
	struct bc_stream output = { .fd = -1 };
	struct bc_transfer transfer = { 0 };
	int err = bc_params_require(path, "output") ?:
			  bc_stream_check_output(path, bc_forced(request));

	if (err)
		return err;
	source.force_overwrites = bc_stream_check_output(path, false);
	err = bc_source_unlock(&source) ?: check_not_needed(path, &source);
	if (!err)
		err = bc_transfer_init(&transfer, source.data, &source.layout);
	if (!err)
		err = bc_stream_open_output(&output, path, bc_forced(request), source.layout.size);
	if (!err)
		err = bc_transfer_export(&transfer, &output);
	bc_stream_close(&output);
	bc_transfer_release(&transfer);
	bc_source_release(&source);
	return err;
}

enum bcs_status bcs_export(struct bcs_volume *volume, struct bcs_key *key, const char *path,
			   unsigned int flags)
{
	return BC_VOLUME_CALL(volume, key, flags, BCS_FORCE, export(request, path));
}

static bool is_stdin(const char *file, const void *unused)
{
	(void)unused;
	return bc_stream_is_standard(file, STDIN_FILENO);
}

static int take_stdin(const struct bcs_key *key)
{
	const char *setting = bc_key_find_file(key, is_stdin, NULL);

	if (setting)
		return bc_fail(-EINVAL,
			       "standard input cannot carry both the data and %s; give one of them "
			       "as a file",
			       bc_words_of(setting));
	bc_host()->stdin_is_taken = true;
	return 0;
}

static int confirm_import(const struct bc_stream *input, const char *name)
{
	if (input->stored)
		return bc_confirm(BCS_HAZARD_OVERWRITE, false,
				  "This overwrites the first %s of the data in %s",
				  bc_size_text(input->size).text, name);
	return bc_confirm(BCS_HAZARD_OVERWRITE, false, "This overwrites the data in %s", name);
}

static int import(struct bc_request *request, const char *path)
{
	struct bc_source source = { .request = request, .use = BC_SOURCE_WRITE };
	struct bc_stream input = { .fd = -1 };
	struct bc_transfer transfer = { 0 };
	int err = bc_params_require(path, "input") ?: bc_stream_open_input(&input, path);

	if (!err && bc_stream_is_standard(path, STDIN_FILENO))
		err = take_stdin(request->key);
	if (!err)
		err = bc_source_unlock(&source);
	if (!err && bc_stream_reads(&input, source.data->fd))
		err = bc_fail(-EINVAL, "the input is the volume %s itself; import into another",
			      source.data->path);
	if (!err)
		err = bc_transfer_init(&transfer, source.data, &source.layout) ?:
			      bc_transfer_check_input(&transfer, &input);
	if (!err)
		err = confirm_import(&input, source.data->path) ?:
			      bc_transfer_import(&transfer, &input);
	bc_stream_close(&input);
	bc_transfer_release(&transfer);
	bc_source_release(&source);
	return err;
}

enum bcs_status bcs_import(struct bcs_volume *volume, struct bcs_key *key, const char *path,
			   unsigned int flags)
{
	return BC_VOLUME_CALL(volume, key, flags, BCS_FORCE, import(request, path));
}
