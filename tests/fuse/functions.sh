# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# For the tests that use open volumes inside a guest.
[ -e key ] || printf secret >key
new() { bcryptsetup format -q -d key --pbkdf-force-iterations 1000 "$@" 2>format.err ||
	{ cat format.err >&2; false; }; }
field() { bcryptsetup status --json "$1" | sed -n "s/^ *\"$2\": *\"\?\([^\",]*\).*/\1/p"; }
fuse_open() { bcryptsetup open -d key --backend fuse "$@" >/dev/null; }
server() { pgrep -f "^bcryptsetup serve $1\$"; }
in_memory() { python3 -SI "${BASH_SOURCE[0]%/*}/in_memory.py" "$@"; }
await() {
	local end=$((SECONDS + 60))
	until eval "$*"; do
		((SECONDS < end)) || { echo "never: $*" >&2; return 1; }
		sleep 0.05
	done
}
is() { [ "$1" = "$2" ] || { echo "line ${BASH_LINENO[0]}: '$1' is not '$2'" >&2; false; }; }
# Expect an exit code, and words in the message.
fails() {
	local code=0
	"${@:3}" >/dev/null 2>fails.err || code=$?
	[[ $code != "$1" ]] || ! grep -q -- "$2" <<<"$(<fails.err)" || return 0
	echo "${*:3}: exit $code, not $1 with '$2': $(<fails.err)" >&2
	false
}
# The process is asleep in the kernel, and stays there.
blocks() { await "grep -q '^State:.[DS]' /proc/$1/status"; sleep 0.5; kill -0 "$1"; }
nothing_left() {
	await '! pgrep -f "^bcryptsetup (serve|watch)" >/dev/null'
	await '! compgen -G "/sys/block/loop*/loop" >/dev/null'
	is "$(bcryptsetup list --json | tr -d ' \n')" '[]'
	is "$(grep -E 'fuse[. ]' /proc/mounts)" ''
	is "$(find /dev/mapper /run/bcryptsetup /run/user/4242/bcryptsetup /tmp/bcryptsetup-4242.* \
		-mindepth 1 ! -name control 2>/dev/null)" ''
}
trap 'echo "failed: $BASH_COMMAND" >&2' ERR
