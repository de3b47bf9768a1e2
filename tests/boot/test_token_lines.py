# SPDX-License-Identifier: GPL-2.0-or-later
"""Lines of bcrypttab with tokens, short of a boot: the initramfs's plan, and `attach`."""

import hashlib
import json
import re

import pytest

from guests import build
from tests.boot import disks
from tests.boot.test_attach import SETUP
from tests.tokens.swtpm import Swtpm
from tests.tokens.tangd import NO_PROXY, Tangd

ROOT = "/dev/mapper/root"


@pytest.fixture
def enrolled(cli, tmp_path):
    def volume_with(*options):
        path = tmp_path / "volume"
        cli("format", path, "--size", "1M", "--sparse", *disks.QUICK, stdin=b"secret")
        cli("add-key", path, *options, stdin=b"secret", env=NO_PROXY)
        return path

    return volume_with


def tokens_of(result):
    return set(re.findall("(?m)^(?:token|measure) .*", result.out))


def test_options_bring_tokens_into_the_plan(plan, tmp_path):
    (tmp_path / "signed").touch()
    result = plan(
        f"""
        root /dev/a none tpm2-device=auto,fido2-device=auto,tpm2-signature={tmp_path}/signed
        b    /dev/b none initramfs,tpm2-device=/dev/tpmrm1,tpm2-signature={tmp_path}/absent
        """,
        ROOT,
    )
    assert tokens_of(result) == {
        *("token tpm2 auto", "token tpm2 /dev/tpmrm1", "token fido2", "measure /dev/tpmrm1")
    }
    assert re.findall("(?m)^file (.*)", result.out) == [f"{tmp_path}/signed"]
    assert re.fullmatch("W: bcryptsetup: b: cannot read .*/absent.*\n", result.err)


def test_a_tpm_key_on_any_line_has_the_volumes_measured(plan, enrolled):
    with Swtpm() as chip:
        later = f"data {enrolled('--tpm2-device', chip.tcti)}\n"
    assert tokens_of(plan(f"root /dev/a\n{later}", ROOT)) == {"token tpm2 auto", "measure auto"}
    assert plan(later, ROOT).out == "", "there is nothing to measure"


def test_luks_keeps_its_pcr(plan, tmp_path):
    header = disks.blank(tmp_path / "luks", 4)
    disks.tool("cryptsetup", "luksFormat", "-q", "--type=luks1", *disks.QUICK, header, stdin=b"x")
    lines = f"root /dev/a none luks,tpm2-device=auto\nb {header} none tpm2-device=auto"
    result = plan(lines, ROOT)
    assert "volume root" in result.out and not tokens_of(result)


def test_a_tang_key_needs_the_network(plan, enrolled, tmp_path):
    with Tangd(tmp_path / "tang") as server:
        path = enrolled("--tang", server.url, "--tang-thumbprint", server.thumbprint)
    result = plan(f"root /dev/a none header={path}", ROOT)
    assert tokens_of(result) == {"token tang"} and "token-timeout=30\n" in result.out
    result = plan(f"root /dev/a\nearly {path}\nlate {path} none _netdev", ROOT)
    assert not tokens_of(result)
    assert re.fullmatch("W: bcryptsetup: early: .*_netdev\n", result.err)


def test_the_plan_refuses_lock_on_sleep_for_the_root_and_for_swap(plan):
    lines = "a /dev/a none lock-on-sleep\nb /dev/b none lock-on-sleep,initramfs"
    assert "a holds the root file system" in plan(lines, "/dev/mapper/a", code=1).err
    result = plan(lines, "--", "/dev/mapper/a")
    assert "a holds swap" in result.err
    assert re.findall(r"line (\w) .*lock-on-sleep", result.out) == ["b"]


def test_check_tab_refuses_lock_on_sleep_by_fstab(native):
    result = native.run(
        """
        printf '/dev/mapper/%s\\n' 'a / ext4' 'b /usr ext4' 'c none swap' 'd /home ext4' >fstab
        touch /etc/fstab; mount --bind fstab /etc/fstab
        printf '%s /dev/x none lock-on-sleep\\n' a b c d >tab
        bcryptsetup check-tab tab
        """,
        code=1,
    )
    refused = re.findall(r"(\w) holds (.*), so lock-on-sleep", result.err)
    assert refused == [("a", "the root file system"), ("b", "/usr"), ("c", "swap")]


# That kernel has no seccomp.
TPM = """
    swtpm socket --tpm2 --tpmstate dir=. --daemon --flags not-need-init,startup-clear \\
        --server type=unixio,path=$PWD/tpm --ctrl type=unixio,path=$PWD/tpm.ctrl \\
        --seccomp action=none
    export TPM2TOOLS_TCTI=swtpm:path=$PWD/tpm
    tpm=tpm2-device=$TPM2TOOLS_TCTI
    enrol() { bcryptsetup add-key /dev/ram0 -d key --$tpm --pbkdf-force-iterations 1000 "$@"; }
    attach() { echo "a /dev/ram0 $*" >tab; bcryptsetup attach --ask systemd a; }
"""


@pytest.fixture
def run(native):
    native.ram_disks(2, 16)
    return lambda script, **options: native.run(SETUP + TPM + script, **options)


def test_attach_passes_lock_on_sleep_on(run):
    result = run("attach /scratch/key lock-on-sleep; bcryptsetup status --json a")
    assert json.loads(result.out)["lock_on_sleep"]


def test_headless_never_asks(native, run):
    result = run(
        """
        enrol; echo right >answers
        attach none $tpm,headless; bcryptsetup detach a
        test ! -e /run/bcryptsetup-boot
        attach /scratch/bad-key headless || echo $? >codes
        tpm2_pcrextend 7:sha256=$(printf %064d 1)
        attach none $tpm,headless || echo $? >>codes
        test ! -s asked
        attach none $tpm,headless=no
        """
    )
    assert result.err.count("PCR 7 has changed") == 2
    assert native.run("cat codes; wc -l <asked").out.split() == ["2", "2", "1"]


def test_a_pin_stays_out_of_the_cache(native, run):
    run(
        """
        echo 1234 | enrol --tpm2-with-pin
        printf '%s\\n' 'wrong|1234' 1234 >answers
        attach none $tpm
        """
    )
    asked = native.run("cat asked").out.splitlines()
    assert len(asked) == 2 and all("PIN of the TPM" in question for question in asked)
    assert not re.search("--keyname|--accept-cached", "".join(asked))


def test_a_key_file_goes_with_a_named_token(run):
    run(
        """
        printf half >half; enrol --new-keyfile half
        attach /scratch/half headless && exit 1
        attach /scratch/half headless,$tpm
        """
    )


def test_a_named_token_is_waited_for(run):
    run(
        """
        enrol; mv tpm hidden
        attach none $tpm,headless,token-timeout=1 && exit 1
        attach none $tpm,headless,token-timeout=1h 2>said &
        until grep -s 'waiting for a token' said; do kill -0 $!; sleep 0.1; done
        mv hidden tpm; wait $!
        """
    )


def test_an_initramfs_measures_once_and_again_for_a_latecomer(run):
    result = run(
        f"""
        trap 'rm -rf /conf /sbin/bcryptsetup-measure /run/bcryptsetup-{{boot,measured}}' EXIT
        mkdir /conf units; touch /conf/bcryptsetup-volumes
        echo $TPM2TOOLS_TCTI >/conf/bcryptsetup-tpm
        sed 's|@token_dir@|{build.BUILD}/lib/bcryptsetup|' \\
            {build.ROOT}/system/initramfs/measure.in >/sbin/bcryptsetup-measure
        chmod +x /sbin/bcryptsetup-measure
        show() {{
            cat /run/bcryptsetup-boot/* | sha256sum
            tpm2_pcrread sha256:15 | tr A-F a-f
        }}
        bcryptsetup format -q -d key --pbkdf-force-iterations 1000 /dev/ram1 >/dev/null
        printf '%s\\n' 'a /dev/ram0 /scratch/key' 'b /dev/ram1 /scratch/key nofail' >tab
        bcryptsetup attach a
        /sbin/bcryptsetup-measure; /sbin/bcryptsetup-measure; bcryptsetup attach a; show
        bcryptsetup attach b; /sbin/bcryptsetup-measure; show

        bcryptsetup-generator units; cd units
        test -e initrd.target.wants/bcryptsetup-measure.service
        grep -x After=bcryptsetup@b.service bcryptsetup-measure.service
        grep '^Before=.* sysroot.mount' bcryptsetup-measure.service
        grep -x After=bcryptsetup-measure.service systemd-hibernate-resume@.service.d/*
        """
    )
    first, once, both, twice = map(bytes.fromhex, re.findall("[0-9a-f]{64}", result.out))
    assert once == hashlib.sha256(bytes(32) + first).digest()
    assert twice == hashlib.sha256(once + both).digest() and both != first


def test_dracut_resumes_only_after_the_measurement_even_if_it_runs_every_check(native):
    """As its version 106 does, where 059 stops at the first that fails."""
    order = native.run(
        f"""
        trap 'rm -r /conf /sbin/bcryptsetup-measure /tmp/bcryptsetup-*' EXIT
        hookdir=$PWD root=other RDRETRY=600 main_loop=0
        mkdir -p /conf /tmp/bcryptsetup-tried initqueue/finished
        echo 'root /dev/a' >/conf/bcryptsetup-volumes
        printf '#!/bin/sh\\necho measure' >/sbin/bcryptsetup-measure
        chmod +x /sbin/bcryptsetup-measure
        cd initqueue/finished
        cp {build.ROOT}/system/dracut/bcryptsetup-measure-when-ready.sh 00-ours.sh
        echo 'echo resume' >00resume.sh
        round() {{
            for check in 00-ours.sh $(ls | grep resume); do
                [ ! -e $check ] || (. ./$check) || echo wait
            done
        }}
        round; touch /tmp/bcryptsetup-tried/root; round; round
        """
    )
    assert order.out.split() == ["wait", "measure", "wait", "measure", "resume"]
