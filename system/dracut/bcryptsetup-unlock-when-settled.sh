#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# A new DHCP lease lacks its name servers until its job has run, in the queue's next round.
# shellcheck disable=SC2154 # dracut's variable
ls "$hookdir"/initqueue/setup_net_*.sh >/dev/null 2>&1 || /sbin/bcryptsetup-unlock
