// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char last_message[BC_MESSAGE_MAX];
static void (*warning_handler)(const char *message);

void bc_error_set(const char *format, ...)
{
	char message[BC_MESSAGE_MAX];
	int saved = errno;
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	memcpy(last_message, message, strlen(message) + 1);
	errno = saved;
}

int bc_error_set_errno(const char *format, ...)
{
	char message[BC_MESSAGE_MAX];
	int err = errno;
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	return bc_fail(-err, "%s: %s", message, strerror(err));
}

const char *bc_error_message(void)
{
	return last_message;
}

void bc_warn(const char *format, ...)
{
	char message[BC_MESSAGE_MAX];
	va_list args;

	if (!warning_handler)
		return;
	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	warning_handler(message);
}

void bc_set_warning_handler(void (*handler)(const char *message))
{
	warning_handler = handler;
}
