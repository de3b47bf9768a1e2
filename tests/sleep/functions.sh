# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Shorthands for the scripts that the tests of sleep run in a guest.
[ -e key ] || { printf secret >key && rm -rf /run/systemd/ask-password; }

# make FILE [SIZE]
make() {
	[ -b "$1" ] || set -- "$1" --sparse --size "${2:-16M}"
	bcryptsetup format -q --pbkdf-force-iterations 1000 -d key "$@" 2>/dev/null
}
unlock() { bcryptsetup open -d key --lock-on-sleep "$@"; }
state() { [[ $(bcryptsetup status --json "$1") = *"\"state\": \"$2\""* ]]; }
await() {
	for _ in {1..1200}; do
		eval "$1" && return
		sleep 0.1
	done
	echo "never: $1" >&2
	false
}

# mounted DEVICE FOLDER
mounted() { mkfs.ext4 -q -E lazy_itable_init=0 "$1" && mkdir -p "$2" && mount "$1" "$2"; }

# The unlocker outlives the script, and so has a log of its own.
before() { bcryptsetup-sleep pre "${1:-suspend}"; }
after() { bcryptsetup-sleep post >>log 2>&1; }
unlocker_ends() { await '! pgrep -f "exe [u]nlock" >/dev/null'; }

# The files in which systemd-ask-password asks its agents about the volume NAME.
question() { grep -lsx "Id=bcryptsetup:$1" /run/systemd/ask-password/ask.*; }
# answer NAME PASSPHRASE
answer() {
	local file
	await "question $1 >/dev/null"
	file=$(question "$1")
	/lib/systemd/systemd-reply-password 1 "$(sed -n s/^Socket=//p "$file")" <<<"$2"
	await "[ ! -e $file ]"
}

# enrol_tpm VOLUME: starts a software TPM, which $TPM then names.
TPM=swtpm:path=$PWD/tpm/socket
enrol_tpm() {
	mkdir tpm
	# The native kernel has no seccomp.
	swtpm socket --tpm2 --daemon --tpmstate dir="$PWD/tpm" --flags startup-clear --seccomp action=none \
		--server type=unixio,path="$PWD/tpm/socket" --ctrl type=unixio,path="$PWD/tpm/socket.ctrl"
	bcryptsetup add-key -d key --tpm2-device "$TPM" "$1"
}
