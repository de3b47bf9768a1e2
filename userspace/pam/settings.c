// SPDX-License-Identifier: GPL-2.0-or-later
#include "settings.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define TIMEOUT_MAX 3600

static const char *const defaults[] = { "volume=/home/%u.bcrypt", "directory=~", "timeout=60" };

static bool append(char *text, size_t size, const char *more, size_t length)
{
	size_t used = strlen(text);

	if (length >= size - used)
		return false;
	memcpy(text + used, more, length);
	text[used + length] = '\0';
	return true;
}

static bool is_file_name(const char *name)
{
	return name[0] && !strchr(name, '/') && strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
}

static const char *expand(char path[PATH_MAX], const char *pattern, const struct passwd *user)
{
	bool fits = true;

	path[0] = '\0';
	if (pattern[0] == '~') {
		fits = append(path, PATH_MAX, user->pw_dir, strlen(user->pw_dir));
		pattern++;
	}
	for (const char *c = pattern; fits && *c; c++) {
		if (*c != '%' || *++c == '%')
			fits = append(path, PATH_MAX, c, 1);
		else if (*c != 'u')
			return "only %u and %% may stand in a path";
		else if (!is_file_name(user->pw_name))
			return "this user's name cannot be part of a path";
		else
			fits = append(path, PATH_MAX, user->pw_name, strlen(user->pw_name));
	}
	if (!fits)
		return "the path is too long";
	return path[0] == '/' ? NULL : "the path must start with / or with a home folder's ~";
}

static const char *take_timeout(unsigned int *timeout, const char *text)
{
	unsigned long seconds = text[strspn(text, "0123456789")] ? 0 : strtoul(text, NULL, 10);

	*timeout = seconds;
	return seconds && seconds <= TIMEOUT_MAX ? NULL : "give a number of seconds from 1 to 3600";
}

static const char *after(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

static const char *take(struct login_settings *settings, const struct passwd *user,
			const char *argument)
{
	const char *value;

	if ((value = after(argument, "volume=")))
		return expand(settings->volume, value, user);
	if ((value = after(argument, "directory=")))
		return expand(settings->directory, value, user);
	if ((value = after(argument, "timeout=")))
		return take_timeout(&settings->timeout, value);
	/* Habits from other modules, which ask for nothing that we do not do anyway. */
	if (!strcmp(argument, "try_first_pass") || !strcmp(argument, "use_first_pass") ||
	    !strcmp(argument, "use_authtok") || !strcmp(argument, "debug"))
		return NULL;
	if (!(value = after(argument, "options=")))
		return "the arguments are volume=, directory=, options= and timeout=";
	settings->options[0] = '\0';
	return append(settings->options, sizeof(settings->options), value, strlen(value)) ?
		       NULL :
		       "the options are too long";
}

static bool is_overridden(const char *setting, int argc, const char *const *argv)
{
	for (int i = 0; i < argc; i++)
		if (!strncmp(argv[i], setting, strcspn(setting, "=") + 1))
			return true;
	return false;
}

const char *login_settings_parse(struct login_settings *settings, const struct passwd *user,
				 int argc, const char *const *argv, const char **culprit)
{
	const char *fault = NULL;

	memset(settings, 0, sizeof(*settings));
	for (int i = 0; !fault && i < argc; i++)
		fault = take(settings, user, *culprit = argv[i]);
	for (size_t i = 0; !fault && i < sizeof(defaults) / sizeof(*defaults); i++)
		if (!is_overridden(defaults[i], argc, argv))
			fault = take(settings, user, *culprit = defaults[i]);
	return fault;
}
