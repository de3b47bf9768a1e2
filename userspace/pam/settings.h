/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The module's arguments, filled in for one user. */
#ifndef BC_PAM_SETTINGS_H
#define BC_PAM_SETTINGS_H

#include <limits.h>
#include <pwd.h>

struct login_settings {
	char volume[PATH_MAX], directory[PATH_MAX]; /* both absolute */
	char options[1024]; /* for mount(8) */
	unsigned int timeout; /* in seconds */
};

/* NULL, or else what is wrong with the argument that *@culprit then points to. */
const char *login_settings_parse(struct login_settings *settings, const struct passwd *user,
				 int argc, const char *const *argv, const char **culprit);

#endif
