/* SPDX-License-Identifier: GPL-2.0-or-later */
/* dm-crypt's scheduling options, which a LUKS2 header can store. In a layout, entry n is bit n. */
#ifndef BC_CIPHER_CRYPT_FLAGS_H
#define BC_CIPHER_CRYPT_FLAGS_H

#define BC_CRYPT_HIGH_PRIORITY 1 /* the first; it came with dm-crypt 1.26 */

static const struct {
	const char *in_table, *in_luks2;
} bc_crypt_flags[] = {
	{ "high_priority", "high_priority" },
	{ "same_cpu_crypt", "same-cpu-crypt" },
	{ "submit_from_crypt_cpus", "submit-from-crypt-cpus" },
	{ "no_read_workqueue", "no-read-workqueue" },
	{ "no_write_workqueue", "no-write-workqueue" },
};

#endif
