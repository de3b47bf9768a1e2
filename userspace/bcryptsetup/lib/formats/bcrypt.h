/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Our own format: reading and unlocking its header as a request says, and describing it. */
#ifndef BC_FORMATS_BCRYPT_H
#define BC_FORMATS_BCRYPT_H

#include "lib/formats/format.h"
#include "lib/keys/kinds.h"

/* bc_volume_read(), heeding BCS_FORCE, a detached header and a lost partition. */
int bc_bcrypt_read(const struct bc_request *request, struct bc_volume **volume,
		   struct bc_device *device);
/* The same for a caller that has its own @access. Only BCS_FORCE is added. */
int bc_bcrypt_read_as(const struct bc_request *request, struct bc_volume **volume,
		      struct bc_device *device, struct bc_volume_access access);

/* The usual way to unlock @volume, for bc_keys_unlock(). */
struct bc_unlocking bc_bcrypt_unlocking(const struct bc_request *request, struct bc_volume *volume);
int bc_bcrypt_unlock(const struct bc_request *request, struct bc_volume *volume);
/* For a call that turns out to need no key: warn of the settings that tell how to read one. */
void bc_bcrypt_ignore_key(const struct bc_request *request);

/* bcrypt_report.c */
void bc_describe_header(json_object *report, const struct bc_volume *volume);
/* Adds the object "conversion", and returns it. */
json_object *bc_describe_conversion(json_object *report, enum bc_operation operation, uint64_t done,
				    uint64_t size);
void bc_describe_identity(json_object *report, const struct bc_identity *identity);
void bc_describe_bands(json_object *report, const struct bc_volume *volume);
void bc_describe_keys(json_object *rows, const struct bc_volume *volume);
void bc_describe_profile(json_object *report, const struct bc_profile *profile);

#endif
