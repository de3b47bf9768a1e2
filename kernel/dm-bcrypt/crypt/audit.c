// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The records that dm-crypt makes. Its own functions for them are not declared in any header that
 * an out-of-tree module can include.
 */
#include <linux/audit.h>

#include "crypt.h"

static struct audit_buffer *start_record(int type, const char *operation)
{
	struct audit_buffer *record;

	if (!IS_ENABLED(CONFIG_DM_AUDIT) || audit_enabled == AUDIT_OFF)
		return NULL;
	record = audit_log_start(audit_context(), GFP_NOIO, type);
	if (record)
		audit_log_format(record, "module=crypt op=%s", operation);
	return record;
}

void bcrypt_audit_table(struct dm_target *ti, const char *operation, const char *error)
{
	const struct gendisk *disk = dm_disk(dm_table_get_md(ti->table));
	struct audit_buffer *record = start_record(AUDIT_DM_CTRL, operation);

	if (!record)
		return;
	audit_log_task_info(record);
	audit_log_format(record, " dev=%d:%d error_msg='%s' res=%d", disk->major, disk->first_minor,
			 error ?: "success", !error);
	audit_log_end(record);
}

void bcrypt_audit_forgery(const struct block_device *device, u64 sector)
{
	struct audit_buffer *record = start_record(AUDIT_DM_EVENT, "integrity-aead");

	if (!record)
		return;
	audit_log_format(record, " dev=%u:%u sector=%llu res=0", MAJOR(device->bd_dev),
			 MINOR(device->bd_dev), sector);
	audit_log_end(record);
}
