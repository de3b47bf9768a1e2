# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# For the tests that convert volumes inside a guest. The open volume is always called v, and the
# file `clear` has what it should hold.
v=/dev/mapper/v
scribe=(python3 -IS "${BASH_SOURCE[0]%/*}/guest_scribe.py")
keyed=(-q -d key)
# shellcheck disable=SC2034
new_key=("${keyed[@]}" --pbkdf-force-iterations 1000)

unlock() { bcryptsetup open -d key "$@" v >/dev/null; }
reencrypt() { bcryptsetup reencrypt "${keyed[@]}" "$@"; }
# The first field of that name in the JSON on standard input.
pick() { sed -n "s/^ *\"$1\": *\"\?\([^\",]*\).*/\1/p" | sed -n 1p; }
dumped() { bcryptsetup dump --json "${@:2}" | pick "$1"; }
# The targets of a table, as "bcrypt linear bcrypt".
targets() { dmsetup table "$1" | cut -d ' ' -f 3 | paste -sd ' '; }

fill() {
	dd if=/dev/urandom of=clear bs=256K count="$(blockdev --getsize64 $v)B" status=none
	dd if=clear of=$v bs=256K oflag=direct conv=fsync status=none
}
intact() { dd if=$v of=found bs=256K iflag=direct status=none && cmp found clear; }
# Close it, and see that nothing is left in the kernel and that the header alone reads the data.
closes_intact() {
	bcryptsetup close v
	all_gone
	rm -f found
	bcryptsetup export -d key "$@" found
	cmp found clear
}
# The test's own mappings have no UUID.
all_gone() {
	await '! grep -qs . /sys/block/dm-*/dm/uuid /sys/block/loop*/loop/backing_file'
	is "$(compgen -G '/dev/mapper/bcrypt*')" ''
	await "! grep -q '^[^ ]* I--Q--- .*bcryptsetup:' /proc/keys"
}

# Re-encrypt v at four seconds for each MiB, and wait until its first stride has begun.
start_slowly() {
	env --default-signal=INT bcryptsetup reencrypt v "$@" "${keyed[@]}" --max-rate 256K \
		2>job.err &
	job=$!
	await "grep -qs hold /sys/block/dm-*/slaves/*/dm/name || ! kill -0 $job"
	kill -0 $job || { cat job.err >&2; false; }
}
# Wait for that job, and expect an exit code and words in its message.
job_ends() {
	local code=0
	wait "$job" || code=$?
	[[ $code != "$1" ]] || ! grep -q -- "$2" job.err || return 0
	echo "the job: exit $code, not $1 with '$2': $(<job.err)" >&2
	false
}
# Run a verb, and do what strace's FAULT says at one of its CALLs: signal=KILL:when=3, say.
tripped() {
	strace -o /dev/null -e "trace=$1" -e "inject=$1:$2" bcryptsetup "${@:3}" "${keyed[@]}"
}
is_held() { grep -qsx 1 /sys/block/dm-*/dm/suspended; }

# Write to FILE and read it back until told to stop. The file `ledger` lists what was flushed.
start_scribe() {
	rm -f stop
	: >ledger
	nice "${scribe[@]}" write "$1" ledger 1 &
	writer=$!
	await '[ -s ledger ]'
}
stop_scribe() { touch stop && wait "$writer"; }
check_scribe() { "${scribe[@]}" check "$1" ledger; }

# /dev/mapper/disk shows /dev/ram0. From then on, `spoil` makes some of its sectors fail.
make_disk() {
	sectors=$(blockdev --getsz /dev/ram0)
	dmsetup create broken --table "0 $sectors error"
	dmsetup create disk --table "0 $sectors linear /dev/ram0 0"
}
# Each request to it sleeps, so that a load runs while a zone is converted, even on one CPU.
make_slow_disk() {
	dmsetup create disk --table "0 $(blockdev --getsz /dev/ram0) delay /dev/ram0 0 1"
}
swap_table() { dmsetup load disk && dmsetup resume --nolockfs disk; }
spoil() {
	local start=$2 end=$(($2 + $3)) target=error
	[ "$1" = all ] || target="delay /dev/ram0 $start 0 /dev/mapper/broken 0 0"
	{
		((!start)) || echo "0 $start linear /dev/ram0 0"
		echo "$start $3 $target"
		((end == sectors)) || echo "$end $((sectors - end)) linear /dev/ram0 $end"
	} | swap_table
}
mend() { swap_table <<<"0 $sectors linear /dev/ram0 0"; }
