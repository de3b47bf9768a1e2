/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Opening the devices that a request names, and reading a volume of ours from them. */
#ifndef BC_OPS_LOAD_H
#define BC_OPS_LOAD_H

#include "lib/formats/bcrypt.h"
#include "lib/ops/call.h"

/* bc_device_open() for a path, or for UUID=, LABEL=, PARTUUID= or PARTLABEL=. */
int bc_load_device(struct bc_device **device, const char *name, enum bc_device_access access);
/* What holds the bands: the header file, or else the device itself. */
int bc_load_bands(const struct bc_request *request, struct bc_device **device,
		  enum bc_device_access access);
/* And read them. A volume opened for writing has passed the checks that every change makes. */
int bc_load_volume(const struct bc_request *request, struct bc_volume **volume,
		   enum bc_device_access access);
/* Frees the volume, closes its device, and returns @err. Takes NULL. */
int bc_unload_volume(struct bc_volume *volume, int err);

/* Fails if @device, which is about to be overwritten, is one of the files of @key. */
int bc_check_not_key_file(const struct bcs_key *key, const struct bc_device *device);
/* Refuses the volume key, for a call that acts on the slot of the key that it is given. */
int bc_check_key_has_slot(const struct bcs_key *key);
/* Closes a @file that was just created, which may be NULL. Removes it if @err, and returns that. */
int bc_close_new_file(struct bc_device *file, int err);

/* Needs `confirm` if the unlocked @volume would lose, with the slots @dropped, all but its token keys. */
int bc_confirm_only_tokens(const struct bc_volume *volume, uint64_t dropped);
/* bc_enrolment_init() on a client's struct. Only @may_generate allows a key to be made up. */
int bc_take_enrolment(struct bc_enrolment *enrolment, const struct bcs_enrol_params *params,
		      struct bcs_key *source, bool may_generate);

#endif
