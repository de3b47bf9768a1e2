/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which security keys are attached. */
#ifndef BC_FIDO2_ATTACHED_H
#define BC_FIDO2_ATTACHED_H

#include "libexec/token/serve.h"

#define BC_FIDO2_ATTACHED_MAX 32
#define BC_FIDO2_PATH_MAX 256

struct bc_fido2_attached {
	size_t count;
	char paths[BC_FIDO2_ATTACHED_MAX][BC_FIDO2_PATH_MAX];
};

/* Those that job->device stands for, even if this user may not use them. Fails if there is none. */
int bc_fido2_list(struct bc_token_job *job, struct bc_fido2_attached *attached);
bool bc_fido2_is_forbidden(const char *path);

#endif
