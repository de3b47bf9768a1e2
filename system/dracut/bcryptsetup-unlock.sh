#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# dracut sources its hooks, so the script, which exits, runs in a process of its own.
/sbin/bcryptsetup-unlock
