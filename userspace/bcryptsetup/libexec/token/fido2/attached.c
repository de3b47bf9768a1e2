// SPDX-License-Identifier: GPL-2.0-or-later
#include "libexec/token/fido2/attached.h"

#include <fcntl.h>
#include <fido.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

/* A reader for NFC has a name that is not a file's. */
static bool stands_for(const char *device, const char *path)
{
	struct stat named, found;

	return !strcmp(device, "auto") || !strcmp(device, path) ||
	       (!stat(device, &named) && !stat(path, &found) && S_ISCHR(named.st_mode) &&
		named.st_rdev == found.st_rdev);
}

static void add(struct bc_fido2_attached *attached, const char *device, const char *path)
{
	if (attached->count < BC_FIDO2_ATTACHED_MAX && stands_for(device, path) &&
	    bc_text_copy(attached->paths[attached->count], BC_FIDO2_PATH_MAX, path))
		attached->count++;
}

static bool describes_security_key(const char *report_descriptor)
{
	static const uint8_t fido_usage_page[] = { 0x06, 0xd0, 0xf1 };
	uint8_t start[sizeof(fido_usage_page)];
	int fd = open(report_descriptor, O_RDONLY | O_CLOEXEC);
	bool matches;

	if (fd < 0)
		return false;
	matches = read(fd, start, sizeof(start)) == sizeof(start) &&
		  !memcmp(start, fido_usage_page, sizeof(start));
	close(fd);
	return matches;
}

/* libfido2 leaves out the keys that it may not open, and their user would be told to plug one in. */
static void add_forbidden(struct bc_fido2_attached *attached, const char *device)
{
	glob_t found = { 0 };

	glob("/sys/class/hidraw/*/device/report_descriptor", 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *name = bc_text_after(found.gl_pathv[i], "/sys/class/hidraw/");
		char path[BC_FIDO2_PATH_MAX];

		if (bc_text_format(path, sizeof(path), "/dev/%.*s", (int)strcspn(name, "/"),
				   name) &&
		    bc_fido2_is_forbidden(path) && describes_security_key(found.gl_pathv[i]))
			add(attached, device, path);
	}
	globfree(&found);
}

bool bc_fido2_is_forbidden(const char *path)
{
	return faccessat(AT_FDCWD, path, R_OK | W_OK, AT_EACCESS) &&
	       (errno == EACCES || errno == EPERM);
}

/* A named device is looked up too, since libfido2 writes to whatever it is asked to open. */
int bc_fido2_list(struct bc_token_job *job, struct bc_fido2_attached *attached)
{
	fido_dev_info_t *found = fido_dev_info_new(BC_FIDO2_ATTACHED_MAX);
	size_t count = 0;

	attached->count = 0;
	if (!found)
		return bc_fail_memory();
	fido_dev_info_manifest(found, BC_FIDO2_ATTACHED_MAX, &count);
	for (size_t i = 0; i < count; i++)
		add(attached, job->device, fido_dev_info_path(fido_dev_info_ptr(found, i)));
	fido_dev_info_free(&found, BC_FIDO2_ATTACHED_MAX);
	add_forbidden(attached, job->device);

	if (attached->count)
		return 0;
	if (!strcmp(job->device, "auto"))
		return bc_token_fail(job, BCS_TOKEN_ABSENT,
				     "no security key is attached; plug it in");
	return bc_token_fail(job, BCS_TOKEN_ABSENT,
			     "there is no security key at %s; plug it in, or check the path",
			     job->device);
}
