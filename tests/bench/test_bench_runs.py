# SPDX-License-Identifier: GPL-2.0-or-later
"""The benchmark and the demo on a machine that can load the module, which a guest is."""

import sys

import pytest

from bench.results import OURS, PEER, PLAIN, Results
from bench.suites import luks
from guests.build import ROOT
from guests.shell import run

PYTHON = f"PYTHONPATH={ROOT} {sys.executable} -m"
BENCH = f"{PYTHON} bench --size 1024 --rounds 1 --seconds 0.05 --out out"
ONE_CELL = "workloads --quick -k '512 B random write'"
LEFTOVERS = "ls /dev/shm; losetup; ls /sys/block /sys/module | grep -E '^dm-|brd|bcrypt' || true"


def typing(answer, command):
    """Run the command on a terminal."""
    return f"cat >command <<'END'\n{command}\nEND\necho {answer} | script -qec 'bash command' log"


@pytest.mark.parametrize(
    "use",
    [
        "mkfs.ext4 -q {disk} 8M; mount {disk} /mnt",
        "mkswap {disk} 1024; swapon {disk}",
        "dmsetup create holder --table '0 8 linear {disk} 0'",
        "losetup -f {disk}",
        "echo ,8M | sfdisk -q {disk}; losetup -f {disk}1",
    ],
    ids=["mount", "swap", "mapping", "loop", "loop on a partition"],
)
def test_a_device_in_use_is_refused(native, use):
    disk = native.disk()
    native.run(use.format(disk=disk))
    assert f"{disk}: in use" in native.run(f"{BENCH} --device {disk} {ONE_CELL}", code=1).err


def test_a_device_needs_a_typed_yes(native):
    disk = native.disk()
    command = f"{BENCH} --device {disk}"
    assert "on a terminal" in native.run(command, stdin=b"YES\n", code=1).err
    assert "nothing was written" in native.run(typing("yes", command), code=1).out
    assert disk.image.stat().st_blocks == 0


@pytest.mark.slow
def test_a_confirmed_device_is_measured_and_only_as_far_as_was_said(native):
    """This suite makes a file system, which would spread over all that it is given."""
    disk = native.disk()
    table = f"0 {2 << 20} linear {disk} 0\n{2 << 20} {2 << 20} error"
    native.run("dmsetup create large", stdin=table.encode())
    command = f"{BENCH} --device /dev/mapper/large backing -k 'LOOPDD, AES, write'"
    out = native.run(typing("YES", command) + "\ndmsetup remove large").out
    assert "Disk: /dev/" in out and "on this machine" in out
    assert native.run(LEFTOVERS).out == ""


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--device /etc/passwd", "not a block device"),
        ("--device /dev/ram0", "holds only 64 MiB"),
        ("--device $(truncate -s 1G f; losetup -f --show -b 4096 f)", "blocks are 4096 bytes"),
        ("--dir /etc/passwd", "not a folder"),
        ("--dir /run --size 999999", "MiB free"),
        ("--out /proc", "cannot write to /proc"),
        ("headline", "brd is missing or in use"),
    ],
)
def test_an_unfit_disk_is_refused(native, options, message):
    native.ram_disks()
    assert message in native.run(f"{BENCH} {options}", code=1).err
    native.run("cmp -n 1M /dev/ram0 /dev/zero")


def test_a_folder_without_direct_io_is_refused(native):
    native.run("truncate -s 2G f; mkfs.ext4 -q f; mount $(losetup -f --show -b 4096 f) /mnt")
    assert "no direct I/O" in native.run(f"{BENCH} --dir /mnt {ONE_CELL}", code=1).err
    assert native.run("ls /mnt").out == "lost+found\n"


def test_a_folder_is_never_measured_in_a_guest(native):
    result = native.run(f"{BENCH} --dir .", code=1, user=True)
    assert "cannot measure your disk: loading a module needs root" in result.err


def test_our_module_is_never_measured_as_dm_crypt(boot):
    guest = boot("native")
    guest.run("modprobe dm-bcrypt crypt=1")
    assert "leaves no rival" in guest.run(f"{BENCH} --dir . {ONE_CELL}", code=1).err


def test_a_folder_is_measured_and_left_as_it_was(native):
    native.run(f"mkdir 'my: disk'; {BENCH} --dir 'my: disk' {ONE_CELL}; cp out/* {native.shared}")
    [cell] = Results.load(native.shared / "results.json").suites["workloads"]
    assert [series.name for series in cell.series] == [OURS, PEER, PEER, PLAIN]
    assert all(series.median > 0 for series in cell.series)
    assert native.run(f"ls 'my: disk'; {LEFTOVERS}").out == ""


@pytest.mark.slow
def test_the_systems_cgroups_keep_their_options(native):
    native.run("mount -t cgroup2 -o nsdelegate none /mnt")
    native.run(f"{BENCH} file-server -k '^512 B, 1 out'")
    assert "nsdelegate" in native.run("findmnt /mnt").out


def test_an_interrupted_run_takes_everything_down(native):
    result = native.run(
        f"""
        mkdir out; echo earlier >out/results.json
        {BENCH} headline --seconds 600 &
        until pgrep -x bench-turns >/dev/null; do sleep 0.1; kill -0 $!; done
        {BENCH} engine || cat out/results.json
        kill $!; wait $!
        """,
        code=1,
    )
    assert "interrupted" in result.err
    assert "another run is writing" in result.err and result.out == "earlier\n"
    assert native.run(LEFTOVERS).out == ""


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--cpus 2", "needs --guest smp"),
        ("--guest smp --cpus 0", "--cpus can be 1 to"),
        ("--guest smp --cpus 999", "--cpus can be 1 to"),
        ("--guest smp --dir .", "not allowed with"),
        ("--out preview --publish results.json", "no other option"),
    ],
)
def test_options_that_do_not_go_together_are_refused(options, message):
    assert message in run(sys.executable, "-m", "bench", *options.split(), cwd=ROOT, code=2).err


@pytest.mark.slow
def test_the_smp_guest_has_its_cpus_its_disk_and_a_fair_dm_crypt(tmp_path):
    options = ("--guest=smp", "--rounds=1", "--size=1024", "--out", tmp_path)
    cells = ("-k", "128 KiB write, 2 jobs|LOOPDD, AES, read")
    run(sys.executable, "-m", "bench", "headline", "backing", *options, *cells, cwd=ROOT)
    results = Results.load(tmp_path / "results.json")
    assert results.facts["Kernel"].endswith("CPUs: 2") and "null_blk" in results.facts["Disk"]
    assert "cbc-aes-aesni" in results.facts["The kernel's drivers"]
    assert [len(cells) for cells in results.suites.values()] == [1, 1]


@pytest.mark.slow
def test_luks_has_both_modules_under_one_name_in_the_same_turns(tmp_path):
    options = ("--guest=native", "--rounds=1", "--size=1024", "-k", "XTS.*, 4 KiB read")
    run(sys.executable, "-m", "bench", "luks", *options, "--out", tmp_path, cwd=ROOT)
    cells = Results.load(tmp_path / "results.json").suites["luks"]
    assert [cell.name for cell in cells] == ["XTS, 4 KiB read", "XTS 4K, 4 KiB read"]
    for cell in cells:
        assert [series.name for series in cell.series] == [luks.STOCK, luks.TABLE, PEER, PEER]
        assert all(series.median > 0 for series in cell.series)


@pytest.mark.slow
def test_reencrypt_has_every_contender_closed_and_open(tmp_path):
    options = ("--guest=native", "--rounds=1", "--size=1024", "-k", "XTS 4K", "--out", tmp_path)
    run(sys.executable, "-m", "bench", "reencrypt", *options, cwd=ROOT, timeout=1800)
    cells = Results.load(tmp_path / "results.json").suites["reencrypt"]
    assert [len(cell.contenders()) for cell in cells] == [4, 4, 4]
    assert all(series.median > 0 for cell in cells for series in cell.series)


@pytest.mark.slow
def test_instruction_counts_include_no_idle_time(tmp_path):
    cell = "x86-64, CBC, 128 KiB read"
    run(sys.executable, "-m", "bench", "instructions", "-k", cell, "--out", tmp_path, cwd=ROOT)
    [cell] = Results.load(tmp_path / "results.json").suites["instructions"]
    # One idle tick of 4 ms would add 0.95.
    assert 0 < cell.best(PLAIN).median < 0.5


def test_the_arm64_estimate_traces_every_round_and_little_else(tmp_path):
    run(sys.executable, "-m", "bench", "arm64", "-k", "ecb", "--out", tmp_path, cwd=ROOT)
    [cell] = Results.load(tmp_path / "results.json").suites["arm64"]
    # AES-256 takes 14 AESE and 13 AESMC for 16 bytes, and no modelled CPU has over four units.
    assert 27 / 16 < cell.best("instructions").median < 36 / 16
    assert all(14 / 16 / 4 < series.median < 3 for series in cell.series[1:])


def test_the_demo_runs_in_place_and_cleans_up(native):
    out = native.run(f"{PYTHON} bench.demo").out
    assert "on this machine" in out and "\n  identical\n" in out and "against its defaults" in out
    assert native.run(LEFTOVERS).out == ""
