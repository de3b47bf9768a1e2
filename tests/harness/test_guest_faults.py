# SPDX-License-Identifier: GPL-2.0-or-later
"""A fault in a guest's kernel fails the test that caused it, and no other."""

import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

import guests
from guests import GuestError, build, shell
from guests.kernel import find_kernel
from guests.module import Module

HERE = Path(__file__).parent

CULPRITS = """
def test_warning(native):
    native.run("insmod {module} warn=1; dmesg -C")

def test_oops(native):
    native.run("insmod {module} oops=1", check=False)

def test_hung_task(native):
    native.run('''
        echo 1 >/proc/sys/kernel/hung_task_timeout_secs
        mkfs.ext4 -q image 8M; mount image /mnt; fsfreeze -f /mnt
        touch /mnt/file &
        until dmesg | grep 'blocked for'; do sleep 0.1; done
    ''')

def test_timeout(native):
    native.run("sleep 1000", timeout=0.5)

def test_no_boot(boot):
    boot("native", append="rdinit=/missing")

def test_innocent(native):
    native.run("true")
"""


def faulty(kernel):
    return Module(kernel.folder, HERE / "faulty").build()


@pytest.mark.lengthy
def test_faults_fail_their_own_test(tmp_path):
    module = faulty(find_kernel("native"))
    shutil.copy(HERE.parent / "conftest.py", tmp_path)
    (tmp_path / "test_culprits.py").write_text(CULPRITS.format(module=module))
    pytest_command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider"]
    shell.run(*pytest_command, f"--junit-xml={tmp_path}/report", tmp_path, cwd=build.ROOT, code=1)

    verdicts = {
        case.get("name"): [(verdict.tag, verdict.get("message")) for verdict in case]
        for case in ElementTree.parse(tmp_path / "report").iter("testcase")
    }
    assert verdicts.pop("test_innocent") == []
    for name, evidence in {
        "test_warning": "WARNING: CPU",
        "test_oops": "BUG: failure at",
        "test_hung_task": "blocked for more than",
        "test_timeout": "took over 0.5 s during: sleep 1000",
        "test_no_boot": "died during: the boot",
    }.items():
        [(kind, message)] = verdicts[name]
        assert kind == "failure" and evidence in message, name


@pytest.mark.parametrize("kernel", ["6.1", "newest"])  # they word it differently
def test_a_stock_kernels_warning_is_seen(boot, kernel):
    guest = boot(kernel, memory=256)
    guest.run(f"insmod {faulty(guest.kernel)} warn=1")
    with pytest.raises(GuestError, match=r"WARNING: .*faulty"):
        guest.check_log()


@pytest.mark.slow
def test_the_debug_kernel_finds_a_leak():
    with guests.boot("debug", memory=256) as guest:
        guest.check_leaks()
        guest.run(f"insmod {faulty(guest.kernel)} leaks=100")
        with pytest.raises(GuestError, match=r"kmemleak found leaks:\nunreferenced object"):
            guest.check_leaks()


def test_a_command_that_is_cut_off_takes_its_children_along(tmp_path):
    """The child holds a lock for as long as it lives."""
    with pytest.raises(subprocess.TimeoutExpired):
        shell.run("sh", "-c", "flock lock sleep 1000 & wait", cwd=tmp_path, timeout=2)
    shell.run("flock", "--wait=60", tmp_path / "lock", "true")


def test_qemu_that_cannot_start_says_why(boot):
    with pytest.raises(GuestError, match="no-such-device"):
        boot("6.12", qemu_args=["-device", "no-such-device"])
