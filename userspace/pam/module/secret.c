// SPDX-License-Identifier: GPL-2.0-or-later
#include "secret.h"

#include <string.h>
#include <sys/mman.h>

#define KEPT "bcryptsetup_password"

struct kept {
	char user[LOGIN_NAME_MAX], password[LOGIN_PASSWORD_SIZE];
};

void *login_secret_new(size_t size)
{
	void *secret = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (secret == MAP_FAILED)
		return NULL;
	/* A failure is no reason to stop: PAM's own copy has neither protection. */
	mlock(secret, size);
	madvise(secret, size, MADV_DONTDUMP);
	return secret;
}

void login_secret_free(void *secret, size_t size)
{
	if (!secret)
		return;
	explicit_bzero(secret, size);
	munmap(secret, size);
}

/* One that does not fit counts as none, and is never cut short. */
static void copy_item(pam_handle_t *pam, int item, char *text, size_t size)
{
	const void *value;

	if (pam_get_item(pam, item, &value) == PAM_SUCCESS && value && strlen(value) < size)
		memcpy(text, value, strlen(value) + 1);
}

void login_password_from_item(pam_handle_t *pam, int item, char password[LOGIN_PASSWORD_SIZE])
{
	copy_item(pam, item, password, LOGIN_PASSWORD_SIZE);
}

static void free_kept(pam_handle_t *pam, void *kept, int status)
{
	(void)pam;
	(void)status;
	login_secret_free(kept, sizeof(struct kept));
}

void login_password_keep(pam_handle_t *pam)
{
	struct kept *kept = login_secret_new(sizeof(*kept));

	login_password_forget(pam);
	if (!kept)
		return;
	copy_item(pam, PAM_USER, kept->user, sizeof(kept->user));
	login_password_from_item(pam, PAM_AUTHTOK, kept->password);
	if (pam_set_data(pam, KEPT, kept, free_kept) != PAM_SUCCESS)
		free_kept(pam, kept, 0);
}

const char *login_password_kept(pam_handle_t *pam)
{
	const void *data, *user;
	const struct kept *kept;

	if (pam_get_data(pam, KEPT, &data) != PAM_SUCCESS || !data ||
	    pam_get_item(pam, PAM_USER, &user) != PAM_SUCCESS || !user)
		return NULL;
	kept = data;
	/* sudo authenticates one user, and opens another's session. */
	return strcmp(kept->user, user) ? NULL : kept->password;
}

void login_password_forget(pam_handle_t *pam)
{
	pam_set_data(pam, KEPT, NULL, NULL);
}
