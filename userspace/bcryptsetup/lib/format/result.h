/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The failures that format-spec/reading.md names. */
#ifndef BC_FORMAT_RESULT_H
#define BC_FORMAT_RESULT_H

#include "lib/base/error.h"

enum bc_result {
	BC_WRONG_SECRET,
	BC_REMOVED_KEY,
	BC_MISTYPED_RECOVERY_KEY,
	BC_MISTYPED_SHARE,
	BC_FOREIGN_SHARE,
	BC_REPEATED_SHARE,
	BC_TOO_FEW_SHARES,
	BC_NOT_A_VOLUME,
	BC_DAMAGED_HEADER,
	BC_INVALID_HEADER,
	BC_INVALID_SEAL,
	BC_UNSUPPORTED_VERSION,
	BC_UNSUPPORTED_FEATURE,
	BC_BAD_MAC,
	BC_DAMAGED_LOCK,
	BC_CONFLICT,
	BC_KEYLESS,
	BC_ERASED,
	BC_DESTROYED,
	BC_PARTLY_ERASED,
	BC_WRONG_KIND,
	BC_UNFINISHED,
	BC_TRUNCATED,
};

/* Like bc_fail(). The message ends with the result's name, which also picks the errno. */
#define bc_fail_as(result, ...) (bc_error_set(__VA_ARGS__), bc_negative(bc_result_record(result)))
int bc_result_record(enum bc_result result);
/* Whether that is the failure last recorded. */
bool bc_failed_as(enum bc_result result);

#endif
