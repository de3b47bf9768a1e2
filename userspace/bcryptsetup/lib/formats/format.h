/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The formats that we can unlock. Each gives a layout, which any back end can use. To add one,
 * write its struct bc_format in a file of this folder, and list it in format.c and in
 * cli/options/volume.c. The code that reads another system's header goes in lib/foreign.
 */
#ifndef BC_FORMATS_FORMAT_H
#define BC_FORMATS_FORMAT_H

#include "base/report.h"
#include "lib/cipher/layout.h"
#include "lib/device/device.h"
#include "lib/keys/key.h"

/* What a client has asked for. */
struct bc_request {
	struct bcs_volume_params volume;
	struct bcs_key *key; /* never NULL */
	unsigned int flags;
};

static inline bool bc_forced(const struct bc_request *request)
{
	return request->flags & BCS_FORCE;
}

enum bc_source_use {
	BC_SOURCE_KEY, /* only the key is wanted, so the volume may be open meanwhile */
	BC_SOURCE_READ, /* from here on, the device is claimed */
	BC_SOURCE_WRITE,
	BC_SOURCE_WRITE_IF_ABLE, /* warns and sets ->read_only where it cannot be written */
};

/* A volume of any format, on its way to being unlocked. The caller sets the first group. */
struct bc_source {
	struct bc_request *request;
	enum bc_source_use use;
	bool may_delegate; /* the caller can use a layout that only libcryptsetup maps */
	bool asks_more; /* the caller goes on to ask for a new key */
	bool wants_key; /* ->describe() is to fill in layout.key too */
	bool force_overwrites; /* BCS_FORCE is meant for an output, and vouches for no volume key */
	const char
		*tokens_withheld; /* when no token is tried unless chosen: "while it is locked" */

	const struct bc_format *format;
	struct bc_device *header, *data; /* the same, unless the header is detached */
	struct bc_layout layout;
	bool read_only;
	int slot; /* of the key that was given, or -1 */
};

/* The settings that only some formats take. */
enum bc_format_setting {
	BC_TAKES_VOLUME_KEY = 1 << 0,
	BC_TAKES_CIPHER = 1 << 1, /* and hash */
	BC_TAKES_KEY_BITS = 1 << 2,
	BC_TAKES_OFFSETS = 1 << 3,
	BC_TAKES_SIZES = 1 << 4,
	BC_TAKES_TCRYPT = 1 << 5,
	BC_TAKES_TOKENS = 1 << 6,
	BC_TAKES_SLOT = 1 << 7,
	BC_TAKES_COMMAND = 1 << 8,
	BC_TAKES_OUR_OWN = 1 << 9,
	BC_TAKES_TOKEN_ID = 1 << 10,
};

struct bc_format {
	const char *type; /* as in struct bcs_volume_params */
	const char *title; /* for messages */
	bool headerless; /* so any key "opens" it */
	unsigned int takes;

	/*
	 * Get the secret and fill in ->layout. Call bc_format_check_usable(), before asking if
	 * possible.
	 */
	int (*unlock)(struct bc_source *source);
	/* What its header says, for bcs_dump(). */
	int (*describe)(struct bc_source *source, json_object *report);
};

extern const struct bc_format bc_format_bcrypt, bc_format_luks, bc_format_tcrypt, bc_format_plain;
extern const struct bc_format bc_format_bitlk, bc_format_fvault2, bc_format_loopaes;

/* By the request's type, or else by what @header holds. Refuses the settings that do not fit. */
int bc_format_choose(const struct bc_format **format, const struct bc_request *request,
		     struct bc_device *header);
/* NULL if this build lacks it. */
const struct bc_format *bc_format_find(const char *type);
/* Fails for a name that no build knows. Takes NULL. */
int bc_format_check_type(const char *type);

/* The rest is for the formats. */
int bc_format_check_usable(const struct bc_source *source);
/* Where nothing ties the key to ->data: refuse to write over something else that is there. */
int bc_format_check_pairing(const struct bc_source *source);
/* Take @err, the reason that the data cannot be written, as source->use says. */
int bc_format_settle_for_reading(struct bc_source *source, int err);
/*
 * Returns @err, from reading the header as one of @signature, in libblkid's words. Says what is
 * there.
 */
int bc_format_blame_type(const struct bc_source *source, const char *signature, int err);
/* The fields that all formats have. */
void bc_format_describe_layout(json_object *report, const struct bc_layout *layout,
			       size_t key_size);
/* A ->describe() for a format that shows nothing until it is unlocked. */
int bc_format_describe_unlocked(struct bc_source *source, json_object *report);

#endif
