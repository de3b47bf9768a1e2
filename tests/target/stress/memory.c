// SPDX-License-Identifier: GPL-2.0-or-later
/* Filling memory, and looking for keys in it. */
#include <fcntl.h>
#include <keyutils.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "stress.h"

#define PAGE_WORDS 512
#define PATTERN 16
#define MAX_PATTERNS 4096

/* Writes every page, then checks every page. */
int hog_main(char **args)
{
	size_t pages = number(args[0]) << 8;
	volatile uint64_t(*memory)[PAGE_WORDS] =
		mmap(NULL, pages * sizeof(*memory), PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	for (size_t page = 0; page < pages; page++)
		for (uint64_t i = 0, base = scramble(page); i < PAGE_WORDS; i++)
			memory[page][i] = base + i;
	for (size_t page = 0; page < pages; page++)
		for (uint64_t i = 0, base = scramble(page); i < PAGE_WORDS; i++)
			if (memory[page][i] != base + i)
				errx(1, "page %zu is wrong", page);
	return 0;
}

/*
 * Makes a key from a seed and puts it in the user keyring, or else prints it. This way the key
 * reaches a guest without passing through its files, pipes or arguments.
 */
int key_main(char **args)
{
	static volatile uint8_t key[256];
	size_t size = number(args[1]) % sizeof(key);
	key_serial_t serial = 0;

	for (size_t i = 0; i < size; i++)
		key[i] = (uint8_t)scramble(number(args[0]) << 8 | i);
	if (args[2])
		serial = add_key("logon", args[2], (const void *)key, size, KEY_SPEC_USER_KEYRING);
	for (size_t i = 0; i < size; i++) {
		if (!args[2])
			printf("%02x", key[i]);
		key[i] = 0;
	}
	if (serial < 0)
		err(1, "add_key");
	if (serial)
		printf("%d", serial);
	putchar('\n');
	return 0;
}

static uint32_t prefix_of(const uint8_t *bytes)
{
	return bytes[0] | bytes[1] << 8 | (bytes[2] & 15) << 16;
}

/* Prints the index of each pattern that occurs in the file, at any offset. */
int search_main(char **args)
{
	static uint8_t patterns[MAX_PATTERNS][PATTERN];
	static bool possible[1 << 20], found[MAX_PATTERNS];
	static const uint8_t zeros[4096];
	size_t count = fread(patterns, PATTERN, MAX_PATTERNS, stdin);
	int fd = open(args[0], O_RDONLY);
	const uint8_t *file;
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		err(1, "%s", args[0]);
	file = mmap(NULL, status.st_size, PROT_READ, MAP_SHARED, fd, 0);
	if (file == MAP_FAILED)
		err(1, "%s", args[0]);
	for (size_t i = 0; i < count; i++)
		possible[prefix_of(patterns[i])] = true;

	for (size_t at = 0, size = status.st_size; at + PATTERN <= size; at++) {
		if (at % sizeof(zeros) == 0 && at + sizeof(zeros) <= size &&
		    !memcmp(file + at, zeros, sizeof(zeros)))
			at += sizeof(zeros) - PATTERN;
		if (!possible[prefix_of(file + at)])
			continue;
		for (size_t i = 0; i < count; i++)
			found[i] |= !memcmp(file + at, patterns[i], PATTERN);
	}
	for (size_t i = 0; i < count; i++)
		if (found[i])
			printf("%zu\n", i);
	return 0;
}
