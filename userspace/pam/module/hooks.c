// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What PAM calls. No result depends on the volume, so a failure never blocks a login. The auth and
 * password hooks abstain, so that even as `sufficient` they grant nothing.
 */
#include <errno.h>
#include <security/pam_modutil.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "call_helper.h"
#include "secret.h"

#define SESSION "bcryptsetup_session"

struct session {
	int helper;
	unsigned int timeout;
};

static const char *item_text(pam_handle_t *pam, int item)
{
	const void *text;

	return pam_get_item(pam, item, &text) == PAM_SUCCESS && text ? text : "";
}

static void free_request(struct login_request *request)
{
	login_secret_free(request, sizeof(*request));
}

/* With no passwords yet. NULL if there is nothing to do, as for a user who has no volume. */
static struct login_request *new_request(pam_handle_t *pam, int flags, enum login_job job, int argc,
					 const char **argv)
{
	const struct passwd *user = pam_modutil_getpwnam(pam, item_text(pam, PAM_USER));
	struct login_request *request = user ? login_secret_new(sizeof(*request)) : NULL;
	const char *fault, *culprit;
	struct stat st;

	if (!request)
		return NULL;
	request->job = job;
	request->uid = user->pw_uid;
	request->gid = user->pw_gid;
	snprintf(request->user, sizeof(request->user), "%s", user->pw_name);
	fault = login_settings_parse(&request->settings, user, argc, argv, &culprit);
	if (fault) {
		login_complain(pam, flags, "%.200s: %s; correct that in /etc/pam.d", culprit,
			       fault);
	} else if (!lstat(request->settings.volume, &st) || errno != ENOENT) {
		if (geteuid() == 0)
			return request;
		login_complain(pam, flags, "%s is left as it is, since this program is not root",
			       request->settings.volume);
	}
	free_request(request);
	return NULL;
}

int pam_sm_authenticate(pam_handle_t *pam, int flags, int argc, const char **argv)
{
	(void)flags;
	(void)argc;
	(void)argv;
	/* It is not tried until a session opens: the login may yet be refused. */
	if (geteuid() == 0)
		login_password_keep(pam);
	return PAM_IGNORE;
}

int pam_sm_setcred(pam_handle_t *pam, int flags, int argc, const char **argv)
{
	(void)argc;
	(void)argv;
	/* Screen lockers and sudo only renew credentials, and no login follows. */
	if (flags & (PAM_REINITIALIZE_CRED | PAM_REFRESH_CRED | PAM_DELETE_CRED))
		login_password_forget(pam);
	return PAM_IGNORE;
}

/* This also runs in a forked child, where it must not end the parent's session. */
static void free_session(pam_handle_t *pam, void *data, int status)
{
	struct session *session = data;

	(void)pam;
	(void)status;
	close(session->helper);
	free(session);
}

static void begin_session(pam_handle_t *pam, int flags, const struct login_request *request)
{
	struct session *session = malloc(sizeof(*session));

	if (!session)
		return;
	session->timeout = request->settings.timeout;
	session->helper = login_helper_start(pam, flags, request);
	if (session->helper < 0)
		free(session);
	else if (pam_set_data(pam, SESSION, session, free_session) != PAM_SUCCESS)
		free_session(pam, session, 0);
}

/* False if the session's helper had died. */
static bool end_session(pam_handle_t *pam, int flags)
{
	const struct session *session;
	const void *data;
	bool alive;

	if (pam_get_data(pam, SESSION, &data) != PAM_SUCCESS || !data)
		return true;
	session = data;
	alive = login_helper_finish(pam, flags, session->helper, session->timeout);
	pam_set_data(pam, SESSION, NULL, NULL);
	return alive;
}

int pam_sm_open_session(pam_handle_t *pam, int flags, int argc, const char **argv)
{
	const char *password = login_password_kept(pam);
	struct login_request *request = NULL;

	/* A user's service manager outlasts their logins, and may linger for ever. */
	if (strcmp(item_text(pam, PAM_SERVICE), "systemd-user") != 0)
		request = new_request(pam, flags, LOGIN_SESSION, argc, argv);
	if (request && password)
		memcpy(request->password, password, LOGIN_PASSWORD_SIZE);
	login_password_forget(pam);
	if (request)
		begin_session(pam, flags, request);
	free_request(request);
	return PAM_SUCCESS;
}

int pam_sm_close_session(pam_handle_t *pam, int flags, int argc, const char **argv)
{
	/* In the place of a dead helper, a session that ends at once closes the volume. */
	if (!end_session(pam, flags)) {
		pam_sm_open_session(pam, flags | PAM_SILENT, argc, argv);
		end_session(pam, flags);
	}
	return PAM_SUCCESS;
}

int pam_sm_chauthtok(pam_handle_t *pam, int flags, int argc, const char **argv)
{
	struct login_request *request;
	int helper;

	if (!(flags & PAM_UPDATE_AUTHTOK))
		return PAM_IGNORE;
	/* A password that has expired is changed between authentication and the session. */
	if (login_password_kept(pam))
		login_password_keep(pam);
	request = new_request(pam, flags, LOGIN_CHANGE_PASSWORD, argc, argv);
	if (!request)
		return PAM_IGNORE;
	login_password_from_item(pam, PAM_OLDAUTHTOK, request->password);
	login_password_from_item(pam, PAM_AUTHTOK, request->new_password);
	helper = login_helper_start(pam, flags, request);
	if (helper >= 0)
		close(helper);
	free_request(request);
	return PAM_IGNORE;
}
