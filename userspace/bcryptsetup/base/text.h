/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Numbers and untrusted text, to and from what people type and read. */
#ifndef BC_BASE_TEXT_H
#define BC_BASE_TEXT_H

#include "base/error.h"

/* These return -EINVAL or -ERANGE and record no message: the caller knows what the text was for. */
int bc_parse_number(const char *text, uint64_t *value);
/*
 * A bare number counts 512-byte sectors; B, K, M, G, T and P (or KiB, ...) are binary. A fraction
 * of M or more, as in 1.1G, is rounded up to a multiple of 4096 bytes.
 */
int bc_parse_size(const char *text, uint64_t *bytes);
/* A bare number counts seconds; "90s", "15m", "15min", "8h", "2d" and "1h30m" work too. */
int bc_parse_duration(const char *text, uint64_t *seconds);

/* Two values with @separator between them, each read by @parse. */
int bc_parse_pair(const char *text, char separator, int (*parse)(const char *, uint64_t *),
		  uint64_t *first, uint64_t *second);

/* Returned by value, for use as an argument: printf("%s", bc_size_text(bytes).text). */
struct bc_short_text {
	char text[40];
};

struct bc_short_text bc_size_text(uint64_t bytes); /* "1.5 GiB" */
struct bc_short_text bc_duration_text(uint64_t seconds); /* "1h30m" */

/* @hex takes 2 * @size + 1 bytes. */
void bc_hex(char *hex, const uint8_t *bytes, size_t size);

enum bc_escape {
	BC_ESCAPE_JSON, /* bytes that are not UTF-8 */
	BC_ESCAPE_TERMINAL, /* and controls, line breaks and direction overrides */
};

/* A copy with those bytes written as \xNN, for the caller to free. NULL when memory is out. */
char *bc_escape(const char *text, enum bc_escape where);

/* As one word of a command that is to be pasted into a shell; "..." if it is too long. */
struct bc_phrase bc_shell_word(const char *text);

/* Copy into a fixed buffer. False, with @buffer empty, where it would be cut short. */
bool bc_text_copy(char *buffer, size_t size, const char *text);
bool bc_text_format(char *buffer, size_t size, const char *format, ...) BC_PRINTF(3, 4);

/* Whether they read the same: blanks at either end, and how accents are encoded, do not count. */
bool bc_text_reads_same(const char *one, const char *other);
/* Whether @value is one of @choices, which are such as "sleep|fail". */
bool bc_text_is_choice(const char *choices, const char *value);
/* What follows @prefix in @text, or NULL. */
const char *bc_text_after(const char *text, const char *prefix);

#endif
