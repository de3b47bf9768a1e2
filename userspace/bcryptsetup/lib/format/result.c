// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/format/result.h"

#include <string.h>

#include "lib/base/text.h"

static const struct {
	const char *name;
	int err;
} results[] = {
	[BC_WRONG_SECRET] = { "wrong-secret", -EKEYREJECTED },
	[BC_REMOVED_KEY] = { "removed-key", -EKEYREJECTED },
	[BC_MISTYPED_RECOVERY_KEY] = { "mistyped-recovery-key", -EKEYREJECTED },
	[BC_MISTYPED_SHARE] = { "mistyped-share", -EKEYREJECTED },
	[BC_FOREIGN_SHARE] = { "foreign-share", -EKEYREJECTED },
	[BC_REPEATED_SHARE] = { "repeated-share", -EKEYREJECTED },
	[BC_TOO_FEW_SHARES] = { "too-few-shares", -EKEYREJECTED },
	[BC_NOT_A_VOLUME] = { "not-a-volume", -ENODEV },
	[BC_DAMAGED_HEADER] = { "damaged-header", -EBADMSG },
	[BC_INVALID_HEADER] = { "invalid-header", -EBADMSG },
	[BC_INVALID_SEAL] = { "invalid-seal", -EBADMSG },
	[BC_UNSUPPORTED_VERSION] = { "unsupported-version", -EPROTONOSUPPORT },
	[BC_UNSUPPORTED_FEATURE] = { "unsupported-feature", -EPROTONOSUPPORT },
	[BC_BAD_MAC] = { "bad-mac", -EBADMSG },
	[BC_DAMAGED_LOCK] = { "damaged-lock", -EBADMSG },
	[BC_CONFLICT] = { "conflict", -EBADMSG },
	[BC_KEYLESS] = { "keyless", -EBADMSG },
	[BC_ERASED] = { "erased", -EBADMSG },
	[BC_DESTROYED] = { "destroyed", -EBADMSG },
	[BC_PARTLY_ERASED] = { "partly-erased", -EEXIST },
	[BC_WRONG_KIND] = { "wrong-kind", -ENODEV },
	[BC_UNFINISHED] = { "unfinished", -EBADMSG },
	[BC_TRUNCATED] = { "truncated", -ENODEV },
};

int bc_result_record(enum bc_result result)
{
	return bc_fail(results[result].err, "%s (%s)", bc_error_message(), results[result].name);
}

bool bc_failed_as(enum bc_result result)
{
	const char *bracket = strrchr(bc_error_message(), '(');

	return bracket && bc_text_after(bracket + 1, results[result].name);
}
