/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef BC_PAM_HELPER_H
#define BC_PAM_HELPER_H

#include <bcryptsetup.h>

#include "request.h"

/* main.c. A line for the system's log, and for the user if the module still listens. */
__attribute__((format(printf, 1, 2))) void login_say(const char *format, ...);
/* The request is served: wipe its passwords, and let the module go on. */
void login_answer(struct login_request *request);

/*
 * root_path.c. Follow @path, and refuse it if anyone but root could make it lead elsewhere. What it
 * leads to may belong to anyone. Gives NULL, or the reason, which lasts until the next call.
 */
const char *login_root_path(const char *path, char resolved[PATH_MAX]);

/* session.c and password.c: the two jobs. Each calls login_answer(). */
void login_hold_session(struct bcs_context *context, struct login_request *request);
void login_change_password(struct bcs_context *context, struct login_request *request);

/* Only our own format can follow a password, and so no other parser reads a user's file as root. */
static inline enum bcs_status login_volume_new(struct bcs_context *context, const char *device,
					       struct bcs_volume **volume)
{
	const struct bcs_volume_params params = { .struct_size = sizeof(params),
						  .device = device,
						  .type = "bcrypt" };

	return bcs_volume_new(context, &params, volume);
}

#endif
