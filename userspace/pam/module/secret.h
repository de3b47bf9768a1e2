/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Memory for passwords, and the password that is kept from authentication until the session opens. */
#ifndef BC_PAM_SECRET_H
#define BC_PAM_SECRET_H

#include <security/pam_modules.h>

#include "request.h"

/* Zeroed, and kept out of swap and core dumps. NULL if there is no memory. */
void *login_secret_new(size_t size);
void login_secret_free(void *secret, size_t size);

/* PAM_AUTHTOK or PAM_OLDAUTHTOK, if another module has set it. It is never asked for. */
void login_password_from_item(pam_handle_t *pam, int item, char password[LOGIN_PASSWORD_SIZE]);

/* Keep PAM_AUTHTOK for PAM_USER, in the place of whatever was kept. */
void login_password_keep(pam_handle_t *pam);
/* NULL unless one was kept for the present PAM_USER. */
const char *login_password_kept(pam_handle_t *pam);
void login_password_forget(pam_handle_t *pam);

#endif
