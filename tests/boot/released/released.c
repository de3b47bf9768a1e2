// SPDX-License-Identifier: GPL-2.0-or-later
/* As modprobe sees dm-bcrypt 1.1.0: a module of that name, without the parameter `crypt`. */
#include <linux/module.h>

MODULE_DESCRIPTION("Stand-in for a dm-bcrypt that cannot take dm-crypt's name");
MODULE_LICENSE("GPL");
