/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Every difference between the kernels and architectures that the module builds on. Kbuild finds
 * out which BCRYPT_HAVE_ macros apply.
 */
#ifndef BCRYPT_COMPAT_H
#define BCRYPT_COMPAT_H

#include <linux/bio.h>
#include <linux/blkdev.h>
#include <linux/crypto.h>
#include <linux/device-mapper.h>
#include <linux/hrtimer.h>

#ifdef BCRYPT_HAVE_HEX_H
#include <linux/hex.h>
#endif

#ifndef BCRYPT_HAVE_BDEV_ROT
#define bdev_rot(bdev) (!bdev_nonrot(bdev))
#endif

#ifdef DM_TARGET_ATOMIC_WRITES
#define bcrypt_is_atomic(bio) ((bio)->bi_opf & REQ_ATOMIC)

/* Offer the device's atomic writes from one of our blocks up to @most bytes, a power of two. */
static inline void bcrypt_limit_atomic_writes(struct queue_limits *limits,
					      struct block_device *bdev, unsigned int most)
{
	/* The limits hold what its hardware can do, which its driver may lower. */
	most = min(most, queue_atomic_write_unit_max_bytes(bdev_get_queue(bdev)));
	limits->atomic_write_hw_max = min(limits->atomic_write_hw_max, most);
	limits->atomic_write_hw_unit_max = min(limits->atomic_write_hw_unit_max, most);
	limits->atomic_write_hw_unit_min =
		max(limits->atomic_write_hw_unit_min, limits->logical_block_size);
	if (limits->atomic_write_hw_unit_min > limits->atomic_write_hw_unit_max)
		limits->features &= ~BLK_FEAT_ATOMIC_WRITES;
}
#else
#define DM_TARGET_ATOMIC_WRITES 0
#define bcrypt_is_atomic(bio) false
#define bcrypt_limit_atomic_writes(limits, bdev, most) ((void)0)
#endif

#ifdef BCRYPT_HAVE_COMPLETION_REQUEST
#define bcrypt_completion_arg struct crypto_async_request
#define bcrypt_completion_data(arg) ((arg)->data)
#else
#define bcrypt_completion_arg void
#define bcrypt_completion_data(arg) (arg)
#endif

static inline void bcrypt_copy_write_hint(struct bio *to, const struct bio *from)
{
#ifdef BCRYPT_HAVE_WRITE_HINT
	to->bi_write_hint = from->bi_write_hint;
#endif
}

static inline void bcrypt_boottime_timer_setup(struct hrtimer *timer,
					       enum hrtimer_restart (*function)(struct hrtimer *))
{
#ifdef BCRYPT_HAVE_HRTIMER_SETUP
	hrtimer_setup(timer, function, CLOCK_BOOTTIME, HRTIMER_MODE_ABS);
#else
	hrtimer_init(timer, CLOCK_BOOTTIME, HRTIMER_MODE_ABS);
	timer->function = function;
#endif
}

/* Exempts a large local from CONFIG_INIT_STACK_ALL_ZERO. */
#if __has_attribute(__uninitialized__) && !defined(__CHECKER__)
#define bcrypt_uninitialized __attribute__((__uninitialized__))
#else
#define bcrypt_uninitialized
#endif

/* User-Mode Linux sets CONFIG_X86_64 too, and has these calls. */
#ifdef CONFIG_X86_64
#include <asm/cpufeature.h>
#include <asm/fpu/api.h>
#define bcrypt_cpu_has(feature) boot_cpu_has(X86_FEATURE_##feature)
#define bcrypt_fpu_usable() irq_fpu_usable()
#define bcrypt_fpu_begin() kernel_fpu_begin()
#define bcrypt_fpu_end() kernel_fpu_end()
#else
#define bcrypt_cpu_has(feature) false
#define bcrypt_fpu_usable() false
#define bcrypt_fpu_begin() ((void)0)
#define bcrypt_fpu_end() ((void)0)
#endif

#endif
