/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * How a function fails. It returns 0 or a negative errno, and whoever first sees a failure records
 * one line that names the object, the cause and the next step. At the library's edge the number
 * becomes a status (status.c). These have a meaning of their own:
 *
 *	-EKEYREJECTED		a wrong secret; the only failure worth asking again for
 *	-ENODEV			missing, too small, unknown, or not open
 *	-EBADMSG		ours, but damaged, erased or destroyed
 *	-EPROTONOSUPPORT	recognised, but of a version or with a feature that we lack
 *	-EINVAL			bad usage
 *
 * A message of the library names no option or verb of the command. It names a field, a flag or a
 * call of bcryptsetup.h, in braces: "give {BCS_FORCE}", "run {bcs_resume(%s)}". The client may put
 * its own word there. Braces count only in the format, so text from a user or a volume stays as it
 * is.
 */
#ifndef BC_BASE_ERROR_H
#define BC_BASE_ERROR_H

#include <bcryptsetup.h>
#include <errno.h>

#include "base/util.h"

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
/* Where an errno is too coarse. The message ends with the status's name, as the format asks. */
#define bc_fail_as(status, ...) (bc_error_set(__VA_ARGS__), bc_negative(bc_error_refine(status)))
int bc_error_refine(enum bcs_status status);
/* Whether that is the failure last recorded. */
bool bc_failed_as(enum bcs_status status);

static inline int bc_negative(int err)
{
	return err < 0 ? err : -EIO;
}

/* A failure that is kept for later: across steps that may fail too, or for another thread. */
struct bc_failure {
	int err; /* 0 for none */
	enum bcs_status status; /* from bc_fail_as(), or else BCS_OK */
	char message[BC_MESSAGE_MAX];
};

/* The one last recorded, which was @err. */
struct bc_failure bc_failure_save(int err);
/* Records it again, unless it is none, and gives its err. */
int bc_failure_restore(const struct bc_failure *failure);

/*
 * For the host's log. A warning is something that the user should know although the work goes on.
 */
void bc_log(enum bcs_log_level level, const char *format, ...) BC_PRINTF(2, 3);
#define bc_warn(...) bc_log(BCS_LOG_WARNING, __VA_ARGS__)
#define bc_note(...) bc_log(BCS_LOG_NOTICE, __VA_ARGS__)
#define bc_debug(...) bc_log(BCS_LOG_DEBUG, __VA_ARGS__)

/*
 * For a setting, such as "{tries}", that can do nothing in this call; @when is such as "with
 * {key_file}". Refuse one without which the result is not what was asked for, and warn of the
 * others.
 */
int bc_refuse_setting(bool is_set, const char *setting, const char *when);
void bc_ignore_setting(bool is_set, const char *setting, const char *when);

/* Our own text with braces, such as a table's entry, made fit to be an argument of a message. */
#define bc_words(...) (bc_words_format(__VA_ARGS__).text)
struct bc_phrase {
	char text[BC_MESSAGE_MAX / 2];
};

struct bc_phrase bc_words_format(const char *format, ...) BC_PRINTF(1, 2);
/* The same for text that is not a literal. It takes no arguments. */
#define bc_words_of(ours) (bc_words_expand(ours).text)
struct bc_phrase bc_words_expand(const char *ours);

#endif
