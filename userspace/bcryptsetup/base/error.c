// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/host.h"
#include "base/status.h"

#define TERM_MAX 80

static _Thread_local struct bc_failure last;

/* Append the host's word for @name to a format. It takes an argument exactly if @name does. */
static void put_term(FILE *out, const char *name)
{
	const struct bcs_context_params *host = &bc_host()->params;
	const char *word = host->term ? host->term(name, host->term_user) : NULL;
	bool argument = strstr(name, "%s");

	if (!word) {
		fprintf(out, "`%s`", name);
		return;
	}
	for (; *word; word++) {
		if (*word == '%' && argument && word[1] == 's')
			argument = false;
		else if (*word == '%')
			fputc('%', out);
		fputc(*word, out);
	}
	if (argument)
		fputs("%.0s", out);
}

/* False if @format has no terms, or if there is no room for them. */
static bool put_terms(char expanded[BC_MESSAGE_MAX], const char *format)
{
	FILE *out = strchr(format, '{') ? fmemopen(expanded, BC_MESSAGE_MAX, "w") : NULL;
	bool fits;

	if (!out)
		return false;
	for (; *format; format++) {
		const char *end = *format == '{' ? strchr(format, '}') : NULL;
		char name[TERM_MAX];

		if (!end) {
			fputc(*format, out);
			continue;
		}
		snprintf(name, sizeof(name), "%.*s", (int)(end - format - 1), format + 1);
		put_term(out, name);
		format = end;
	}
	fits = !fflush(out) && ftell(out) < BC_MESSAGE_MAX - 1;
	return !fclose(out) && fits;
}

BC_PRINTF(3, 0) static void compose(char *text, size_t size, const char *format, va_list args)
{
	char expanded[BC_MESSAGE_MAX];
	int saved = errno;

	if (put_terms(expanded, format))
		format = expanded;
	vsnprintf(text, size, format, args);
	errno = saved;
}

#define COMPOSE(text, format)                              \
	do {                                               \
		va_list args;                              \
		va_start(args, format);                    \
		compose(text, sizeof(text), format, args); \
		va_end(args);                              \
	} while (0)

void bc_error_set(const char *format, ...)
{
	struct bc_failure failure = { 0 };

	COMPOSE(failure.message, format);
	last = failure;
}

int bc_error_set_errno(const char *format, ...)
{
	char message[BC_MESSAGE_MAX];
	int err = errno;

	COMPOSE(message, format);
	return bc_fail(-err, "%s: %s", message, strerror(err));
}

const char *bc_error_message(void)
{
	return last.message;
}

int bc_error_refine(enum bcs_status status)
{
	bc_error_set("%s (%s)", last.message, bc_status_name(status));
	last.status = status;
	return -bc_status_errno(status);
}

bool bc_failed_as(enum bcs_status status)
{
	return last.status == status;
}

struct bc_failure bc_failure_save(int err)
{
	last.err = err;
	return last;
}

int bc_failure_restore(const struct bc_failure *failure)
{
	if (failure->err)
		last = *failure;
	return failure->err;
}

void bc_log(enum bcs_log_level level, const char *format, ...)
{
	const struct bcs_context_params *host = &bc_host()->params;
	char message[BC_MESSAGE_MAX];
	int saved = errno;

	if (!host->log)
		return;
	COMPOSE(message, format);
	host->log(level, message, host->log_user);
	errno = saved;
}

struct bc_phrase bc_words_format(const char *format, ...)
{
	struct bc_phrase words;

	COMPOSE(words.text, format);
	return words;
}

struct bc_phrase bc_words_expand(const char *ours)
{
	/* The spare argument is for compilers, which distrust a format that has none. */
	struct bc_phrase (*format)(const char *, ...) = bc_words_format;

	return format(ours, "");
}

int bc_refuse_setting(bool is_set, const char *setting, const char *when)
{
	return is_set ? bc_fail(-EINVAL, "%s does not apply %s; leave it out", bc_words_of(setting),
				bc_words_of(when)) :
			0;
}

void bc_ignore_setting(bool is_set, const char *setting, const char *when)
{
	if (is_set)
		bc_warn("%s has no effect %s", bc_words_of(setting), bc_words_of(when));
}
