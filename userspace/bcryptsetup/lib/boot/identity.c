// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/boot/identity.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <openssl/sha.h>

#include "base/error.h"
#include "base/text.h"
#include "lib/crypto/primitives.h"

#define LABEL "dm-bcrypt v1 boot identity"

static int open_note(const char *name, int flags)
{
	char path[PATH_MAX];

	bc_text_format(path, sizeof(path), BC_IDENTITY_FOLDER "/%s", name);
	return open(path, flags | O_CLOEXEC | O_NOFOLLOW, 0600);
}

int bc_identity_note(const char *name, struct bc_secret volume_key)
{
	char text[sizeof(LABEL) + NAME_MAX];
	uint8_t identity[BC_MAC_SIZE];
	int fd, err;

	bc_text_format(text, sizeof(text), LABEL "%s", name);
	err = bc_hmac(identity, volume_key.data ?: (uint8_t *)"", volume_key.size, (uint8_t *)text,
		      strlen(text));
	if (err)
		return err;
	mkdir(BC_IDENTITY_FOLDER, 0700);
	fd = open_note(name, O_WRONLY | O_CREAT | O_TRUNC);
	if (fd < 0 || write(fd, identity, sizeof(identity)) != sizeof(identity))
		err = bc_fail_errno("cannot note the identity of %s in " BC_IDENTITY_FOLDER, name);
	if (fd >= 0)
		close(fd);
	return err;
}

static int is_note(const struct dirent *entry)
{
	return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static int by_bytes(const struct dirent **one, const struct dirent **other)
{
	return strcmp((*one)->d_name, (*other)->d_name);
}

static int read_note(const char *name, uint8_t identity[BC_MAC_SIZE])
{
	int fd = open_note(name, O_RDONLY), err = 0;

	if (fd < 0 || read(fd, identity, BC_MAC_SIZE) != BC_MAC_SIZE)
		err = bc_fail(-EIO, "cannot read " BC_IDENTITY_FOLDER "/%s", name);
	if (fd >= 0)
		close(fd);
	return err;
}

int bc_identity_digest(uint8_t digest[BC_SHA256_SIZE])
{
	struct dirent **names = NULL;
	int err = 0, count = scandir(BC_IDENTITY_FOLDER, &names, is_note, by_bytes);
	uint8_t(*identities)[BC_MAC_SIZE];

	if (count < 0 && errno != ENOENT)
		return bc_fail_errno("cannot read " BC_IDENTITY_FOLDER);
	count = MAX(count, 0);
	identities = calloc(count + 1, sizeof(*identities));
	if (!identities)
		err = bc_fail_memory();
	for (int i = 0; i < count; i++) {
		if (!err)
			err = read_note(names[i]->d_name, identities[i]);
		free(names[i]);
	}
	if (!err)
		SHA256(*identities, count * sizeof(*identities), digest);
	free(identities);
	free((void *)names);
	return err ?: count;
}
