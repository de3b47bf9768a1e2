// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "lib/cipher/crypt_flags.h"
#include "lib/cipher/spec.h"
#include "lib/device/claim.h"
#include "lib/device/loop.h"
#include "lib/device/sysfs.h"
#include "lib/backends/dm/backend.h"
#include "lib/backends/dm/delegated.h"
#include "lib/backends/dm/integrity.h"
#include "lib/backends/dm/segment_table.h"
#include "lib/backends/dm/module.h"
#include "lib/backends/dm/backing_device.h"

/* The kernel's own attempt to load the module gives no reason, and ours does. */
static int load_our_module(void)
{
	struct utsname kernel = { 0 };
	int err = bc_module_load();

	if (!err && !bc_dm_require_target("bcrypt"))
		return 0;
	if (err == -EKEYREJECTED || err == -ENOKEY || err == -EPERM)
		return bc_fail(
			-EOPNOTSUPP,
			"the kernel rejects the dm-bcrypt module (under Secure Boot, run "
			"`mokutil --import /var/lib/dkms/mok.pub` and reboot for full speed)");
	if (err && err != -ENOENT && err != -ECANCELED)
		return bc_fail(-EOPNOTSUPP,
			       "the dm-bcrypt module is installed but does not load (`dmesg` says "
			       "why; check its options in /etc/modprobe.d)");
	if (err == -ECANCELED)
		return bc_fail(
			-EOPNOTSUPP,
			"the `install` line for dm-bcrypt in /etc/modprobe.d does not load the module (%s)",
			bc_error_message());
	uname(&kernel);
	return bc_fail(
		-EOPNOTSUPP,
		"the dm-bcrypt module is missing for this kernel (install dm-bcrypt-dkms and "
		"linux-headers-%s for full speed)",
		kernel.release);
}

static bool is_zoned(const struct bc_device *device)
{
	char model[32];

	return device->is_block &&
	       bc_sysfs_text(device->devno, "queue/zoned", model, sizeof(model)) &&
	       strcmp(model, "none") != 0;
}

static int check_bcrypt(const struct bc_open_request *request)
{
	int err;

	if (is_zoned(request->device))
		return bc_fail(-EOPNOTSUPP,
			       "the bcrypt target does not support zoned devices such as %s",
			       request->device->path);
	err = bc_dm_require_target("bcrypt");
	return err == -ENOENT ? load_our_module() : err;
}

/* Under the name crypt, our module accepts only what dm-crypt accepts. */
static int check_crypt(const struct bc_open_request *request)
{
	const struct bc_layout *layout = request->layout;
	struct bc_cipher_spec spec = { 0 };
	int err = layout->delegate.what[0] ? 0 : bc_cipher_spec_parse(&spec, layout->cipher);

	if (!err)
		err = bc_dm_require_target("crypt");
	if (err)
		return err == -ENOENT ? bc_fail(-EOPNOTSUPP, "this kernel has no dm-crypt") : err;
	if (!bc_cipher_suits_dm_crypt(&spec))
		return bc_fail(-EOPNOTSUPP, "the crypt target lacks the IV method %s", spec.iv);
	if (bc_timeouts_set(&request->timeouts))
		return bc_fail(-EOPNOTSUPP, "the crypt target cannot enforce a timeout");
	return 0;
}

unsigned int bc_dm_crypt_flags_of(const char *target)
{
	if (strcmp(target, bc_backend_crypt.name) != 0)
		return 0;
	return bc_dm_target_is_since(target, 1, 26) ? ~0u : ~(unsigned int)BC_CRYPT_HIGH_PRIORITY;
}

static int create_from(struct bc_dm_forms *forms, const char *name)
{
	const struct bc_layout *layout = forms->layout;
	const struct bc_segments segments = bc_layout_segments(layout);
	struct bc_dm_segment_table *table = malloc(sizeof(*table));
	int loop = -1, err = table ? bc_dm_forms_lend_keys(forms) : bc_fail_memory();
	char uuid[129];

	if (!err && layout->conversion.elsewhere) {
		loop = bc_loop_attach(layout->conversion.elsewhere, BC_SECTOR, true,
				      &forms->elsewhere);
		err = MIN(loop, 0);
	}
	if (!err)
		err = bc_dm_segment_table(table, forms, &segments);
	if (!err)
		err = bc_dm_uuid_format(uuid, sizeof(uuid), layout);
	if (!err)
		err = bc_dm_create(name, uuid, table->targets, false);
	if (loop >= 0)
		close(loop);
	bc_dm_forms_recall_keys(forms);
	free(table);
	return err;
}

static int create(const char *target, const struct bc_open_request *request,
		  const struct bc_layout *layout, dev_t lower)
{
	struct bc_dm_forms forms = { .target = target,
				     .layout = layout,
				     .timeouts = request->timeouts,
				     .device = lower,
				     .read_only = request->read_only };
	int err = create_from(&forms, request->name);

	if (err == -EBUSY)
		return bc_fail(err,
			       "the name %s or the device %s has just been taken; see `dmsetup ls`",
			       request->name, request->device->path);
	if (err == -EINVAL || err == -ENOENT)
		return bc_fail(-EOPNOTSUPP,
			       "the %s target refuses %s with a %zu-bit key (dmesg says why)",
			       target, layout->cipher, layout->key.size * 8);
	return err;
}

static int create_over_integrity(const char *target, const struct bc_open_request *request,
				 dev_t lower)
{
	struct bc_layout upper = *request->layout;
	struct bc_layers layers;
	int err = bc_integrity_open(&layers, request->layout, lower, request->read_only);

	if (err)
		return err;
	upper.offset = 0;
	err = create(target, request, &upper, layers.devno);
	bc_layers_release(&layers);
	return err;
}

int bc_dm_open(const struct bc_backend *backend, const struct bc_open_request *request)
{
	int err = backend == &bc_backend_bcrypt ? check_bcrypt(request) : check_crypt(request);
	struct bc_dm_backing lower;

	if (!err)
		err = bc_dm_backing_get(&lower, request->device, request->layout,
					request->read_only);
	if (err)
		return err;
	if (request->layout->delegate.what[0])
		err = bc_delegated_create(request, lower.devno);
	else if (request->layout->integrity.algorithm[0])
		err = create_over_integrity(backend->name, request, lower.devno);
	else
		err = create(backend->name, request, request->layout, lower.devno);
	bc_dm_backing_put(&lower, err != 0);

	/* The next back end needs the claim that we gave up for the kernel. */
	if (err == -EOPNOTSUPP)
		return bc_device_claim(request->device) ?: err;
	return err;
}
