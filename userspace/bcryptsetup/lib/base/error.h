/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * How the library fails. A function returns 0 or a negative errno, and whoever first sees a failure
 * records one line that names the object, the cause and the next step. The number picks the exit
 * code of the command:
 *
 *	-EKEYREJECTED			2  a wrong secret; the only failure worth asking again for
 *	-EACCES, -EPERM			2  no permission
 *	-ENOMEM				3
 *	-ENODEV				4  missing, too small, unknown, or not open
 *	-EBADMSG			4  ours, but damaged, erased or destroyed
 *	-EPROTONOSUPPORT		4  recognised, but of a version or with a feature that we lack
 *	-EBUSY, -EEXIST			5
 *	anything else			1  -EINVAL for bad usage
 */
#ifndef BC_BASE_ERROR_H
#define BC_BASE_ERROR_H

#include <errno.h>

#include "lib/base/util.h"

#define BC_MESSAGE_MAX 1024

/* Record this thread's message. The arguments may include bc_error_message(), to add context. */
void bc_error_set(const char *format, ...) BC_PRINTF(1, 2);
const char *bc_error_message(void);

/* Record a message and give @err. A macro, so that compilers and analysers see the value. */
#define bc_fail(err, ...) (bc_error_set(__VA_ARGS__), (err))
#define bc_fail_memory() bc_fail(-ENOMEM, "out of memory")

/* After a failed system call: record "<message>: <errno's text>" and give -errno. */
#define bc_fail_errno(...) bc_negative(bc_error_set_errno(__VA_ARGS__))
int bc_error_set_errno(const char *format, ...) BC_PRINTF(1, 2);

static inline int bc_negative(int err)
{
	return err < 0 ? err : -EIO;
}

/* Something that the user should know although the work goes on. Dropped without a handler. */
void bc_warn(const char *format, ...) BC_PRINTF(1, 2);
void bc_set_warning_handler(void (*handler)(const char *message));

#endif
