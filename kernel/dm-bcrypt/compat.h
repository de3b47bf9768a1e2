/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Every difference between the kernels and architectures that the module builds on. Kbuild finds
 * out which BCRYPT_HAVE_ macros apply.
 */
#ifndef BCRYPT_COMPAT_H
#define BCRYPT_COMPAT_H

#include <linux/bio.h>
#include <linux/blk-integrity.h>
#include <linux/blkdev.h>
#include <linux/crypto.h>
#include <linux/device-mapper.h>
#include <linux/hrtimer.h>
#include <linux/interrupt.h>
#include <linux/workqueue.h>

#include "engine/engine.h"

#ifdef BCRYPT_HAVE_HEX_H
#include <linux/hex.h>
#endif

/* Work that runs in a soft interrupt, on the CPU that queued it. */
#ifdef BCRYPT_HAVE_BH_WORK
#define bcrypt_bh_work struct work_struct
#define bcrypt_bh_init(work, function) INIT_WORK(work, function)
#define bcrypt_bh_queue(work) queue_work(system_bh_wq, work)
#define bcrypt_bh_flush(work) flush_work(work)
#else
#define bcrypt_bh_work struct tasklet_struct
#define bcrypt_bh_init(work, function) tasklet_setup(work, function)
#define bcrypt_bh_queue(work) tasklet_schedule(work)
#define bcrypt_bh_flush(work) tasklet_kill(work)
#endif

/*
 * The minor version of this kernel's dm-crypt, which is in no header. It is inferred from kernel
 * features that appeared no later than each version, so we may accept more than dm-crypt does, but
 * never less.
 */
#if defined(DM_TARGET_ATOMIC_WRITES)
#define BCRYPT_CRYPT_MINOR 29
#elif defined(BCRYPT_HAVE_BH_WORK)
#define BCRYPT_CRYPT_MINOR 28
#else
#define BCRYPT_CRYPT_MINOR 24
#endif

/* Whether a device's metadata is free for any use, and how much each sector has. */
#ifdef BCRYPT_HAVE_CSUM_TYPE
#define bcrypt_metadata_is_free(profile) ((profile)->csum_type == BLK_INTEGRITY_CSUM_NONE)
#else
#define bcrypt_metadata_is_free(bi) (!strcasecmp((bi)->profile->name, "DM-DIF-EXT-TAG"))
#endif
#ifdef BCRYPT_HAVE_METADATA_SIZE
#define bcrypt_metadata_size(profile) ((profile)->metadata_size)
#else
#define bcrypt_metadata_size(profile) ((profile)->tuple_size)
#endif

/*
 * Without zone write plugging, device-mapper moves a zone's write pointer only after map has
 * returned, and a write that ended sooner would report the wrong place. One that map itself submits
 * cannot: it waits in current->bio_list.
 */
#ifdef BCRYPT_HAVE_ZONE_PLUGS
#define bcrypt_must_write_in_map(bdev) false
#else
#define bcrypt_must_write_in_map(bdev) bdev_is_zoned(bdev)
#endif

/* Where device-mapper splits a zoned mapping's writes to its limits, a target must not. */
#ifdef BCRYPT_HAVE_WHOLE_ZONE_WRITES
#define bcrypt_is_zone_write(bio) (op_is_write(bio_op(bio)) && bdev_is_zoned((bio)->bi_bdev))
#else
#define bcrypt_is_zone_write(bio) false
#endif

/* Newer kernels derive this limit from the others. */
static inline void bcrypt_limit_zone_append(struct queue_limits *limits, unsigned int sectors)
{
#ifndef BCRYPT_HAVE_HW_ZONE_APPEND
	limits->max_zone_append_sectors = min(limits->max_zone_append_sectors, sectors);
#endif
}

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

/*
 * The vector registers. Code that is not in a hard interrupt, and has interrupts on, may take them
 * if they are usable, and must not sleep until it has given them back.
 */
#if defined(CONFIG_X86_64) /* User-Mode Linux sets this too, and has these calls */
#include <asm/cpufeature.h>
#include <asm/fpu/api.h>

struct bcrypt_simd {
};

#define bcrypt_simd_usable() irq_fpu_usable()
#define bcrypt_simd_begin(simd) ((void)(simd), kernel_fpu_begin())
#define bcrypt_simd_end(simd) kernel_fpu_end()

static inline unsigned int bcrypt_barred_features(void)
{
	return (boot_cpu_has(X86_FEATURE_AES) ? 0 : BCRYPT_CPU_AES) |
	       (boot_cpu_has(X86_FEATURE_AVX2) ? 0 : BCRYPT_CPU_VAES_AVX2) |
	       (boot_cpu_has(X86_FEATURE_VAES) ? 0 : BCRYPT_CPU_VAES_AVX2) |
	       (boot_cpu_has(X86_FEATURE_VPCLMULQDQ) ? 0 : BCRYPT_CPU_VPCLMULQDQ) |
	       (boot_cpu_has(X86_FEATURE_AVX512BW) ? 0 : BCRYPT_CPU_AVX512);
}

#elif defined(CONFIG_ARM64) && defined(CONFIG_KERNEL_MODE_NEON)
#include <asm/cpufeature.h>
#include <asm/neon.h>
#include <asm/simd.h>

#ifdef BCRYPT_HAVE_NEON_STATE
struct bcrypt_simd {
	struct user_fpsimd_state state;
};

#define bcrypt_neon(call, simd) call(&(simd)->state)
#else
struct bcrypt_simd {
};

#define bcrypt_neon(call, simd) call()
#endif

#define bcrypt_simd_usable() may_use_simd()

/* Preemption or a soft interrupt would save the registers, and so round keys, in memory. */
static inline void bcrypt_simd_begin(struct bcrypt_simd *simd)
{
	if (IS_ENABLED(CONFIG_PREEMPT_RT)) /* where soft interrupts are threads */
		preempt_disable();
	else
		local_bh_disable();
	bcrypt_neon(kernel_neon_begin, simd);
}

static inline void bcrypt_simd_end(struct bcrypt_simd *simd)
{
	bcrypt_neon(kernel_neon_end, simd);
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		preempt_enable();
	else
		local_bh_enable();
}

/* The kernel knows what all CPUs have; the engine has asked only this one. */
#define bcrypt_barred_features() (cpu_have_named_feature(AES) ? 0U : ~0U)

#else
struct bcrypt_simd {
};

#define bcrypt_simd_usable() false
#define bcrypt_simd_begin(simd) ((void)(simd))
#define bcrypt_simd_end(simd) ((void)0)
#define bcrypt_barred_features() (~0U)
#endif

#endif
