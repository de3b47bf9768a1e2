/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The library's edge. Each public function is one BC_CALL() around an operation, which fails as all
 * internal functions do (base/error.h). The operations in this folder hold every safety check.
 */
#ifndef BC_OPS_CALL_H
#define BC_OPS_CALL_H

#include "base/host.h"
#include "lib/formats/format.h"
#include "lib/mapping/mapping.h"

/* Copies of the client's strings, which a handle owns. */
struct bc_strings {
	void **list;
	size_t count;
	bool failed;
};

/* Point *@text, or each of the texts in *@list, at a copy. Both take a pointer to NULL. */
void bc_strings_keep(struct bc_strings *strings, const char **text);
void bc_strings_keep_list(struct bc_strings *strings, const char *const **list);
void bc_strings_free(struct bc_strings *strings);

struct bcs_context {
	struct bc_host host;
	struct bc_strings strings;
	char message[BC_MESSAGE_MAX];
};

struct bcs_volume {
	struct bcs_context *context;
	struct bcs_volume_params params;
	struct bc_strings strings;
	struct bc_cleartext *cleartext; /* while it is unlocked */
};

struct bcs_mapping {
	struct bcs_context *context;
	struct bc_mapping state; /* when it was opened or found */
};

/*
 * Evaluate @operation for @context, unless @flags has more than is @allowed, and give its status.
 */
#define BC_CALL(context, flags, allowed, operation)                                          \
	({                                                                                   \
		struct bcs_context *context_ = (context);                                    \
		struct bc_host *outer_ = bc_call_enter(context_, __func__);                  \
		bc_call_leave(context_, outer_,                                              \
			      bc_call_check_flags(flags, allowed, __func__) ?: (operation)); \
	})
/* The same on a volume handle. @operation can use `request`. */
#define BC_VOLUME_CALL(volume, key, flags, allowed, operation)                        \
	({                                                                            \
		struct bc_request *request =                                          \
			&(struct bc_request){ (volume)->params, BC_KEY(key), flags }; \
		BC_CALL((volume)->context, flags, allowed,                            \
			bc_call_blame_unlock(volume, operation));                     \
	})
/* The same on a mapping handle, whose name may be another volume's by now. It can use `now`. */
#define BC_MAPPING_CALL(mapping, flags, allowed, operation)                \
	({                                                                 \
		struct bc_mapping copy_ = (mapping)->state, *now = &copy_; \
		BC_CALL((mapping)->context, flags, allowed,                \
			bc_mapping_refresh(now) ?: (operation));           \
	})
/* A NULL key is one that asks. */
#define BC_KEY(key) ((key) ?: &(struct bcs_key){ .at_boot = false })
/* Set an optional result. */
#define BC_GIVE(result, value) ((result) ? (void)(*(result) = (value)) : (void)0)

struct bc_host *bc_call_enter(struct bcs_context *context, const char *name);
enum bcs_status bc_call_leave(struct bcs_context *context, struct bc_host *outer, int err);
int bc_call_check_flags(unsigned int flags, unsigned int allowed, const char *name);
int bc_call_blame_unlock(const struct bcs_volume *volume, int err);

/* Copy a client's struct, which may be NULL, or from an older or a newer header, into *@ours. */
#define bc_params_take(ours, theirs) bc_params_copy(ours, sizeof(*(ours)), true ? (theirs) : (ours))
int bc_params_copy(void *ours, size_t size, const void *theirs);
/* Fails for NULL or "". */
int bc_params_require(const char *text, const char *name);

/* handles.c. These check what does not depend on the device. */
int bc_params_take_volume(struct bcs_volume_params *ours, const struct bcs_volume_params *theirs);
int bc_params_check_cipher(uint32_t key_bits, uint32_t sector_size);

#endif
