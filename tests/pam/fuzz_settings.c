// SPDX-License-Identifier: GPL-2.0-or-later
/* The PAM module's arguments. The input's lines are a user's name, their home, and the arguments. */
#include "../fuzz/fuzz.h"
#include "settings.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = fuzz_text(data, size), *rest = text;
	struct login_settings settings;
	const char *argv[8], *culprit = NULL;
	struct passwd user = { 0 };
	int argc = 0;

	user.pw_name = strsep(&rest, "\n");
	user.pw_dir = strsep(&rest, "\n") ?: "";
	while (rest && argc < (int)ARRAY_SIZE(argv))
		argv[argc++] = strsep(&rest, "\n");
	if (login_settings_parse(&settings, &user, argc, argv, &culprit)) {
		REQUIRE(culprit);
	} else {
		REQUIRE(settings.volume[0] == '/' && strlen(settings.volume) < PATH_MAX);
		REQUIRE(settings.directory[0] == '/' && strlen(settings.directory) < PATH_MAX);
		REQUIRE(strlen(settings.options) < sizeof(settings.options));
		REQUIRE(settings.timeout >= 1 && settings.timeout <= 3600);
		/* No name leads out of the default's folder. */
		REQUIRE(argc || strrchr(settings.volume, '/') == settings.volume + strlen("/home"));
	}
	free(text);
	return 0;
}
