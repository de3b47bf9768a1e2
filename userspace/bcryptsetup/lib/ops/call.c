// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/ops/call.h"

#include <stdlib.h>
#include <string.h>

#include "base/status.h"
#include "base/text.h"
#include "lib/codec/bytes.h"

struct bc_host *bc_call_enter(struct bcs_context *context, const char *name)
{
	struct bc_host *outer = bc_host_switch(&context->host);

	context->host.refusal.err = 0;
	bc_error_set("%s failed", name);
	bc_debug("%s", name);
	return outer;
}

enum bcs_status bc_call_leave(struct bcs_context *context, struct bc_host *outer, int err)
{
	struct bc_failure failure = bc_failure_save(err);
	enum bcs_status status = bc_status_of(&failure);

	bc_text_copy(context->message, sizeof(context->message), err ? failure.message : "");
	if (err)
		bc_debug("result: %s", bc_status_name(status));
	bc_host_switch(outer);
	return status;
}

int bc_call_check_flags(unsigned int flags, unsigned int allowed, const char *name)
{
	if (flags & ~allowed)
		return bc_fail(-EINVAL,
			       "%s() does not take the flags %#x; see its comment in bcryptsetup.h",
			       name, flags & ~allowed);
	return 0;
}

int bc_call_blame_unlock(const struct bcs_volume *volume, int err)
{
	if (err == -EBUSY && volume->cleartext)
		return bc_fail(
			err, "%s is already unlocked through this handle; call {bcs_lock()} first",
			volume->params.device);
	return err;
}

int bc_params_copy(void *ours, size_t size, const void *theirs)
{
	size_t given = theirs ? *(const size_t *)theirs : 0;

	memset(ours, 0, size);
	if (!theirs)
		return 0;
	if (given < 2 * sizeof(size_t) || given % sizeof(size_t) || given > 4 * BC_KIB)
		return bc_fail(-EINVAL,
			       "a struct has a {struct_size} of %zu; set that to the size of the "
			       "whole struct, here %zu",
			       given, size);
	if (given > size && !bc_all_zero((const char *)theirs + size, given - size))
		return bc_fail(
			-EPROTONOSUPPORT,
			"a struct sets a field that this release of the library lacks; upgrade it");
	memcpy(ours, theirs, MIN(size, given));
	return 0;
}

int bc_params_require(const char *text, const char *name)
{
	return text && *text ? 0 : bc_fail(-EINVAL, "the %s is missing", name);
}

static void *keep(struct bc_strings *strings, void *copy)
{
	void **list = copy ? reallocarray(strings->list, strings->count + 1, sizeof(*list)) : NULL;

	if (!list) {
		free(copy);
		strings->failed = true;
		return NULL;
	}
	strings->list = list;
	list[strings->count++] = copy;
	return copy;
}

void bc_strings_keep(struct bc_strings *strings, const char **text)
{
	if (*text)
		*text = keep(strings, strdup(*text));
}

void bc_strings_keep_list(struct bc_strings *strings, const char *const **list)
{
	const char **copy;
	size_t count = 0;

	while (*list && (*list)[count])
		count++;
	copy = count ? keep(strings, calloc(count + 1, sizeof(*copy))) : NULL;
	for (size_t i = 0; copy && i < count; i++) {
		copy[i] = (*list)[i];
		bc_strings_keep(strings, &copy[i]);
	}
	*list = copy;
}

void bc_strings_free(struct bc_strings *strings)
{
	while (strings->count)
		free(strings->list[--strings->count]);
	free((void *)strings->list);
}
