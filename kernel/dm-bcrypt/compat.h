/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Every difference between the kernels and architectures that the module builds on. */
#ifndef BCRYPT_COMPAT_H
#define BCRYPT_COMPAT_H

#include <linux/bio.h>
#include <linux/crypto.h>
#include <linux/hrtimer.h>
#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 3, 0)
#define bcrypt_completion_arg struct crypto_async_request
#define bcrypt_completion_data(arg) ((arg)->data)
#else
#define bcrypt_completion_arg void
#define bcrypt_completion_data(arg) (arg)
#endif

static inline void bcrypt_copy_write_hint(struct bio *to, const struct bio *from)
{
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 9, 0)
	to->bi_write_hint = from->bi_write_hint;
#endif
}

static inline void bcrypt_boottime_timer_setup(struct hrtimer *timer,
					       enum hrtimer_restart (*function)(struct hrtimer *))
{
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 13, 0)
	hrtimer_init(timer, CLOCK_BOOTTIME, HRTIMER_MODE_ABS);
	timer->function = function;
#else
	hrtimer_setup(timer, function, CLOCK_BOOTTIME, HRTIMER_MODE_ABS);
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
