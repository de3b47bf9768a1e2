// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/backends/dm/serial.h"

#include <pthread.h>

#include <libdevmapper.h>
#include <openssl/err.h>

#include "base/clock.h"
#include "base/util.h"

/* After this long without a serial section, a udev that was stuck gets another chance. */
#define UDEV_RETRY_SECONDS 60

/* libdevmapper exports these, and has no call that reads them. */
extern dm_log_fn dm_log;
extern dm_log_with_errno_fn dm_log_with_errno;

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static unsigned int depth;
static bool udev_is_stuck;
static double last_ended;
static struct {
	dm_log_fn log;
	dm_log_with_errno_fn log_with_errno;
	bool udev_sync; /* it was on, and we have turned it off */
} hosts;

/* libdevmapper would print, and its debug lines quote tables. */
static void drop_log(int level, const char *file, int line, int code, const char *format, ...)
{
	(void)level, (void)file, (void)line, (void)code, (void)format;
}

void bc_serial_give_up_on_udev(void)
{
	udev_is_stuck = true;
	if (!dm_udev_get_sync_support())
		return;
	hosts.udev_sync = true;
	dm_udev_set_sync_support(0);
}

void bc_serial_begin(void)
{
	pthread_mutex_lock(&lock);
	if (depth++)
		return;
	ERR_set_mark(); /* libcryptsetup uses OpenSSL */
	hosts.log = dm_log;
	hosts.log_with_errno = dm_log_with_errno;
	hosts.udev_sync = false;
	dm_log_with_errno_init(drop_log);
	udev_is_stuck = udev_is_stuck && bc_clock() < last_ended + UDEV_RETRY_SECONDS;
	if (udev_is_stuck)
		bc_serial_give_up_on_udev();
}

void bc_serial_end(void)
{
	if (!--depth) {
		if (hosts.udev_sync)
			dm_udev_set_sync_support(1);
		dm_log = hosts.log;
		dm_log_with_errno = hosts.log_with_errno;
		ERR_pop_to_mark();
		last_ended = bc_clock();
	}
	pthread_mutex_unlock(&lock);
}
