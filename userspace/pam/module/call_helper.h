/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The module's end of request.h. @flags are PAM's, for PAM_SILENT. */
#ifndef BC_PAM_CALL_HELPER_H
#define BC_PAM_CALL_HELPER_H

#include <security/pam_modules.h>
#include <stdbool.h>

#include "request.h"

/* A line for the system's log, and for the user. */
__attribute__((format(printf, 3, 4))) void login_complain(pam_handle_t *pam, int flags,
							  const char *format, ...);

/* Start a helper, and wait for its answer until the timeout. Gives its socket, or -1. */
int login_helper_start(pam_handle_t *pam, int flags, const struct login_request *request);
/* Tell it that the session is over, and wait likewise. False if it was gone already. */
bool login_helper_finish(pam_handle_t *pam, int flags, int helper, unsigned int timeout);

#endif
