#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154 # dracut's variables
# Without systemd, dracut resumes from hibernation in one of the checks that end its queue. It lists
# them, and runs each in a subshell. This one comes first, and keeps that one out of the way until
# every volume has been tried. Once the root is there, a missing one gets a sixth of rd.retry: 30 s.
resume=$hookdir/initqueue/finished/00resume.sh
held=/tmp/bcryptsetup-held-resume
if [ "$main_loop" -le $((RDRETRY / 6)) ] || { [ "${root%%:*}" = block ] && [ ! -e /dev/root ]; }; then
	while read -r name _; do
		[ ! -e "/tmp/bcryptsetup-tried/$name" ] || continue
		[ ! -e "$resume" ] || mv "$resume" $held
		exit 1
	done </conf/bcryptsetup-volumes
fi
/sbin/bcryptsetup-measure
[ -e $held ] || exit 0
# It is not on this round's list, so ask for another.
mv $held "$resume"
exit 1
