/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What swap would destroy on a device. */
#ifndef BC_SWAP_CHECK_DEVICE_H
#define BC_SWAP_CHECK_DEVICE_H

#include "lib/device/signature.h"
#include "lib/swap/swap.h"
#include "lib/volume/volume.h"

struct bc_swap_survey {
	struct bc_identity identity;
	struct bc_signature signature;
	bool ours; /* its swap header can be used as it is */
	struct bc_range data; /* if so */
	bool mendable; /* enough of that header is left to write it anew, if asked by hand */
};

/* -EEXIST where @consent does not cover what is there. */
int bc_swap_survey(struct bc_swap_survey *survey, struct bc_device *device,
		   enum bc_swap_consent consent);

#endif
