# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=sh disable=SC2034
# Settings for mkinitramfs, which reads this before it creates anything.
if [ -e /etc/bcrypttab ]; then
	# The image may hold a key, a header, or a script with a secret in it.
	if grep -qsE 'initramfs-key|header=|key-command=' /etc/bcrypttab; then
		UMASK=0077
	fi
	# The passphrase is typed on the same layout as it was enrolled on.
	if command -v setupcon >/dev/null; then
		KEYMAP=y
	fi
fi
