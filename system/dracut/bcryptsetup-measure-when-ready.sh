#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154 # dracut's variables
# Without systemd, dracut resumes from hibernation in one of the checks that end its queue. It runs
# them in a subshell, in order, up to the first that fails. This one comes first, and fails until
# every volume has been tried. Once the root is there, a missing one gets a sixth of rd.retry: 30 s.
if [ "$main_loop" -le $((RDRETRY / 6)) ] || { [ "${root%%:*}" = block ] && [ ! -e /dev/root ]; }; then
	while read -r name _; do
		[ -e "/tmp/bcryptsetup-tried/$name" ] || exit 1
	done </conf/bcryptsetup-volumes
fi
/sbin/bcryptsetup-measure || true
