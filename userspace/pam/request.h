/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The module runs inside su, passwd or sshd, perhaps with a user's environment, limits and real ID.
 * So it leaves the volume to a helper program, which starts clean, and whose crash or stall cannot
 * take the login with it. They exchange packets on a socket, which is the helper's standard input:
 *
 *	module						helper
 *	struct login_request			->
 *						<-	lines for the user; then LOGIN_DONE
 *	for a session, when it ends: LOGIN_DONE	->
 *						<-	lines for the user; then end of file
 *
 * A session's helper lives as long as the session. If the program that holds the session is killed,
 * the helper reads end of file, which does as well as LOGIN_DONE.
 */
#ifndef BC_PAM_REQUEST_H
#define BC_PAM_REQUEST_H

#include "settings.h"

#define LOGIN_DONE "" /* sent as one NUL */
#define LOGIN_LINE_MAX 1024
#define LOGIN_PASSWORD_SIZE 4097 /* the library's longest passphrase, and a NUL */

enum login_job {
	LOGIN_SESSION,
	LOGIN_CHANGE_PASSWORD
};

struct login_request {
	enum login_job job;
	uid_t uid;
	gid_t gid;
	char user[LOGIN_NAME_MAX];
	struct login_settings settings;
	char password[LOGIN_PASSWORD_SIZE], new_password[LOGIN_PASSWORD_SIZE]; /* empty for none */
};

#endif
