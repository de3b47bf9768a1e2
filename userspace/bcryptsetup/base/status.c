// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/status.h"

/* After BCS_FAILED, the first with a given errno stands for that errno. */
static const struct {
	const char *name;
	int number;
} statuses[] = {
	[BCS_OK] = { "ok", 0 },
	[BCS_FAILED] = { "failed", EIO },
	[BCS_INVALID] = { "invalid", EINVAL },
	[BCS_IO_ERROR] = { "io-error", EIO },
	[BCS_NO_SPACE] = { "no-space", ENOSPC },
	[BCS_WRITE_PROTECTED] = { "write-protected", EROFS },
	[BCS_UNAVAILABLE] = { "unavailable", EOPNOTSUPP },
	[BCS_TIMED_OUT] = { "timed-out", ETIMEDOUT },
	[BCS_NO_SECRET] = { "no-secret", ENODATA },
	[BCS_UNUSABLE_SECRET] = { "unusable-secret", ENOKEY },
	[BCS_TOO_LONG] = { "too-long", EMSGSIZE },
	[BCS_NOT_CONFIRMED] = { "not-confirmed", ECANCELED },
	[BCS_CANCELLED] = { "cancelled", EINTR },
	[BCS_NO_SUCH_KEY] = { "no-such-key", ESRCH },
	[BCS_NO_PERMISSION] = { "no-permission", EACCES },
	[BCS_NO_MEMORY] = { "no-memory", ENOMEM },
	[BCS_WRONG_DEVICE] = { "wrong-device", ENODEV },
	[BCS_DAMAGED] = { "damaged", EBADMSG },
	[BCS_UNSUPPORTED] = { "unsupported", EPROTONOSUPPORT },
	[BCS_BUSY] = { "busy", EBUSY },
	[BCS_EXISTS] = { "exists", EEXIST },
	[BCS_WRONG_SECRET] = { "wrong-secret", EKEYREJECTED },
	[BCS_REMOVED_KEY] = { "removed-key", EKEYREJECTED },
	[BCS_MISTYPED_RECOVERY_KEY] = { "mistyped-recovery-key", EKEYREJECTED },
	[BCS_MISTYPED_SHARE] = { "mistyped-share", EKEYREJECTED },
	[BCS_FOREIGN_SHARE] = { "foreign-share", EKEYREJECTED },
	[BCS_REPEATED_SHARE] = { "repeated-share", EKEYREJECTED },
	[BCS_TOO_FEW_SHARES] = { "too-few-shares", EKEYREJECTED },
	[BCS_NOT_A_VOLUME] = { "not-a-volume", ENODEV },
	[BCS_DAMAGED_HEADER] = { "damaged-header", EBADMSG },
	[BCS_INVALID_HEADER] = { "invalid-header", EBADMSG },
	[BCS_INVALID_SEAL] = { "invalid-seal", EBADMSG },
	[BCS_UNSUPPORTED_VERSION] = { "unsupported-version", EPROTONOSUPPORT },
	[BCS_UNSUPPORTED_FEATURE] = { "unsupported-feature", EPROTONOSUPPORT },
	[BCS_BAD_MAC] = { "bad-mac", EBADMSG },
	[BCS_DAMAGED_LOCK] = { "damaged-lock", EBADMSG },
	[BCS_CONFLICT] = { "conflict", EBADMSG },
	[BCS_KEYLESS] = { "keyless", EBADMSG },
	[BCS_ERASED] = { "erased", EBADMSG },
	[BCS_DESTROYED] = { "destroyed", EBADMSG },
	[BCS_PARTLY_ERASED] = { "partly-erased", EEXIST },
	[BCS_WRONG_KIND] = { "wrong-kind", ENODEV },
	[BCS_UNFINISHED] = { "unfinished", EBADMSG },
	[BCS_TRUNCATED] = { "truncated", ENODEV },
	[BCS_LABEL_TAKEN] = { "label-taken", EEXIST },
	[BCS_CONVERTING] = { "converting", EBUSY },
	[BCS_DAMAGED_RECORD] = { "damaged-record", EBADMSG },
	[BCS_TOKEN_ABSENT] = { "token-absent", EKEYREJECTED },
	[BCS_TOKEN_UNREACHABLE] = { "token-unreachable", EKEYREJECTED },
	[BCS_TOKEN_LOCKED_OUT] = { "token-locked-out", EKEYREJECTED },
	[BCS_WRONG_TOKEN] = { "wrong-token", EKEYREJECTED },
	[BCS_WRONG_PIN] = { "wrong-pin", EKEYREJECTED },
	[BCS_PCRS_CHANGED] = { "pcrs-changed", EKEYREJECTED },
};

const char *bc_status_name(enum bcs_status status)
{
	return status < ARRAY_SIZE(statuses) ? statuses[status].name : NULL;
}

int bc_status_errno(enum bcs_status status)
{
	return status < ARRAY_SIZE(statuses) ? statuses[status].number : EIO;
}

enum bcs_status bc_status_of(const struct bc_failure *failure)
{
	int number = failure->err == -EPERM ? EACCES : -failure->err;

	if (bc_status_errno(failure->status) == number)
		return failure->status;
	for (size_t status = BCS_FAILED + 1; status < ARRAY_SIZE(statuses); status++)
		if (statuses[status].number == number)
			return status;
	return number ? BCS_FAILED : BCS_OK;
}
