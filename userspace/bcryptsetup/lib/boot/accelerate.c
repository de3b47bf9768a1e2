// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/boot/accelerate.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/error.h"
#include "lib/boot/crypt_name.h"

#define LOCK_PATH "/run/bcryptsetup-accelerate.lock"

static int lock(struct bc_acceleration *state)
{
	state->lock = open(LOCK_PATH, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (state->lock >= 0 && !flock(state->lock, LOCK_EX | LOCK_NB))
		return 0;
	if (errno == EWOULDBLOCK)
		return bc_fail(-EBUSY, "another {bcs_accelerate()} is running; wait for it to end");
	return bc_fail_errno("cannot lock " LOCK_PATH);
}

int bc_acceleration_begin(struct bc_acceleration *state, bool change)
{
	*state = (struct bc_acceleration){ .lock = -1 };
	if (geteuid() != 0)
		return bc_fail(-EPERM, "accelerate needs root; use sudo");
	return (change ? lock(state) : 0)		  ?:
		       bc_kernels_survey(&state->kernels) ?:
							    bc_modprobe_lines_read(&state->lines);
}

void bc_acceleration_end(struct bc_acceleration *state)
{
	bc_kernels_free(&state->kernels);
	if (state->lock >= 0)
		close(state->lock);
}

static int check_module_loads(const struct bc_kernel *running)
{
	if (!running)
		return bc_fail(-EIO, "the dm-bcrypt module cannot be tried, since this is a chroot "
				     "or the running kernel is no longer installed");
	if (bc_kernel_obstacle(running))
		return bc_fail(-EIO, "Linux %s: %s", running->release, bc_kernel_obstacle(running));
	return bc_crypt_name_prepare();
}

static int check_no_obstacle(const struct bc_acceleration *state)
{
	const struct bc_kernel *running = state->kernels.running;
	const char *line = *state->lines.rival ? state->lines.rival : state->lines.blacklist;

	if (running && (running->facts & BC_KERNEL_BUILT_IN))
		return bc_fail(-EOPNOTSUPP,
			       "dm-crypt is built into Linux %s, so nothing can take its place; "
			       "use a kernel that has it as a module",
			       running->release);
	if (*line)
		return bc_fail(-EEXIST,
			       "modprobe has the line \"%s\", which is in the way; take it out of "
			       "/etc/modprobe.d or the kernel's command line",
			       line);
	return 0;
}

/* Goes on after a failure, since each image that is cleared is one fewer that boots our module. */
static int clear_images(const struct bc_acceleration *state, bc_rebuild_fn *tell)
{
	const struct bc_kernels *kernels = &state->kernels;
	struct bc_failure failure = { 0 };

	for (size_t i = 0; i < kernels->count; i++) {
		const struct bc_kernel *kernel = &kernels->list[i];

		if (kernel->facts & BC_IMAGE_UNREADABLE)
			bc_warn("%s cannot be read, and stays as it is", kernel->image);
		if (!(kernel->facts & BC_IMAGE_RULE))
			continue;
		tell(kernel->image);
		if (!bc_kernel_rebuild_image(kernel, state->lock))
			continue;
		if (failure.err)
			bc_warn("%s", failure.message);
		failure = bc_failure_save(-EIO);
	}
	if (!failure.err)
		return 0;
	return bc_fail(-EIO,
		       "%s, so it keeps the rule for dm-bcrypt; fix that, and run "
		       "{bcs_accelerate(false)}",
		       failure.message);
}

static int take_back(struct bc_acceleration *state, bc_rebuild_fn *tell)
{
	struct bc_failure cause = bc_failure_save(-EIO);

	bc_kernels_free(&state->kernels);
	if (bc_crypt_rule_remove() || bc_kernels_survey(&state->kernels) ||
	    clear_images(state, tell)) {
		bc_warn("%s", bc_error_message());
		return bc_fail(-EIO, "%s; {bcs_accelerate_status()} shows what is left",
			       cause.message);
	}
	return bc_fail(-EIO, "%s; acceleration stays off", cause.message);
}

static int fill_images(const struct bc_acceleration *state, bc_rebuild_fn *tell)
{
	const struct bc_kernels *kernels = &state->kernels;

	for (size_t i = 0; i < kernels->count; i++) {
		const struct bc_kernel *kernel = &kernels->list[i];
		int err;

		if (bc_kernel_obstacle(kernel)) {
			bc_warn("Linux %s will use dm-crypt: %s", kernel->release,
				bc_kernel_obstacle(kernel));
		} else if (!*kernel->image) {
			bc_warn("Linux %s has no initramfs in /boot; if it has one elsewhere, make "
				"that again yourself",
				kernel->release);
		} else if (kernel->facts & BC_IMAGE_UNREADABLE && kernel != kernels->running &&
			   i + 1 < kernels->count) {
			bc_warn("%s cannot be read, and stays as it is", kernel->image);
		} else {
			tell(kernel->image);
			err = bc_kernel_rebuild_image(kernel, state->lock);
			if (err)
				return err;
		}
	}
	return 0;
}

int bc_accelerate_on(struct bc_acceleration *state, bool force, bc_rebuild_fn *tell)
{
	bool was_on = bc_crypt_rule_exists(), was_ours = bc_crypt_name_is_ours(), loads;
	int err = check_no_obstacle(state);

	if (err)
		return err;
	loads = !check_module_loads(state->kernels.running);
	if (!loads && !force)
		return bc_fail(-EIO, "%s; or give {BCS_FORCE} to switch on for later boots",
			       bc_error_message());
	if (!loads)
		bc_warn("%s", bc_error_message());
	if (*state->lines.stock_options)
		bc_warn("modprobe's line \"%s\" has no effect on dm-bcrypt",
			state->lines.stock_options);

	err = bc_crypt_rule_write() ?: fill_images(state, tell);
	if (err && !was_on) {
		err = take_back(state, tell);
		/* A volume opened meanwhile has run the rule. */
		if (loads && !was_ours)
			bc_crypt_name_give_back();
	}
	if (err && was_on)
		return bc_fail(err, "%s; it stays on: fix that, and run this again",
			       bc_error_message());
	if (err || !loads)
		return err;
	err = bc_crypt_name_take();
	if (err && err != -EBUSY)
		bc_warn("%s", bc_error_message());
	return 0;
}

int bc_accelerate_off(struct bc_acceleration *state, bc_rebuild_fn *tell)
{
	const struct bc_modprobe_lines *lines = &state->lines;
	int err = bc_crypt_rule_remove();

	/* Without its kernel's files, dm-crypt could not load, and no volume would open. */
	if (!err && state->kernels.running && bc_crypt_name_give_back())
		bc_warn("%s", bc_error_message());
	if (!err)
		err = clear_images(state, tell) ?: bc_modprobe_lines_read(&state->lines);
	if (!err && (*lines->rule || *lines->name_option))
		bc_warn("modprobe's line \"%s\" can still give dm-crypt's name to dm-bcrypt; take it "
			"out of /etc/modprobe.d or the kernel's command line",
			*lines->rule ? lines->rule : lines->name_option);
	return err;
}
