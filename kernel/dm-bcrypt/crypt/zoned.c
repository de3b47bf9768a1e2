// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Zoned devices. The IV needs a sector's place, which an append learns only afterwards, so
 * device-mapper is asked to turn appends into writes. To do that it lets only one write into a zone
 * at a time, and so no worker can put them out of order. Older kernels need more: see
 * bcrypt_must_write_in_map().
 */
#include "crypt.h"

void bcrypt_zoned_init(struct bcrypt_crypt *crypt)
{
	if (!bdev_is_zoned(crypt->target.dev->bdev))
		return;
	crypt->target.ti->emulate_zone_append = true;
	crypt->flags[BCRYPT_NO_WRITE_WORKQUEUE] = true; /* as dm-crypt prints it */
}

/* Writes must arrive in a size that needs no splitting. */
void bcrypt_zoned_limit(const struct bcrypt_target *target, struct queue_limits *limits)
{
	unsigned int most = target->max_io_size >> SECTOR_SHIFT;

	if (!target->ti->emulate_zone_append)
		return;
	limits->max_hw_sectors = min(limits->max_hw_sectors, most);
	limits->max_sectors = min(limits->max_sectors, most);
	bcrypt_limit_zone_append(limits, most);
}

#ifdef CONFIG_BLK_DEV_ZONED
int bcrypt_zoned_report(struct dm_target *ti, struct dm_report_zones_args *args, unsigned int count)
{
	const struct bcrypt_target *target = ti->private;
	sector_t first = target->start + dm_target_offset(ti, args->next_sector);

	return dm_report_zones(target->dev->bdev, target->start, first, args, count);
}
#endif
