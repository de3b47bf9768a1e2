# SPDX-License-Identifier: GPL-2.0-or-later
"""The units that the generator writes. test_boot.py runs them."""

import os
from collections import defaultdict

import pytest

from guests.shell import run


@pytest.fixture
def generate(bin_dir, tmp_path):
    def units_for(text):
        (tmp_path / "tab").write_text(text)
        (tmp_path / "units").mkdir()
        env = os.environ | {"BCRYPTTAB": str(tmp_path / "tab")}
        return run(bin_dir / "bcryptsetup-generator", tmp_path / "units", env=env).err

    return units_for


def settings(tmp_path, name):
    found = defaultdict(list)
    for line in (tmp_path / f"units/bcryptsetup@{name}.service").read_text().splitlines():
        key, _, value = line.partition("=")
        found[key] += [value] if value.startswith('"') else value.split()
    return found


def pulled_in_by(tmp_path, name):
    links = (tmp_path / "units").glob(f"*/bcryptsetup@{name}.service")
    return {link.parent.name for link in links if link.exists()}


def test_when_each_kind_of_line_starts(generate, tmp_path):
    generate(
        """
        usual /dev/a
        swap /dev/b /dev/urandom swap
        stick /dev/c none nofail,x-systemd.device-timeout=1min
        far /dev/d none _netdev
        manual /dev/e none noauto
        early /dev/f none initramfs
        """
    )
    expected = {
        "usual": (
            {"cryptsetup.target.requires", "sysinit.target.wants"},
            {"cryptsetup", "sysinit"},
        ),
        "swap": (
            {"cryptsetup.target.requires", "sysinit.target.wants"},
            {"cryptsetup", "sysinit", "swap"},
        ),
        "stick": ({"cryptsetup.target.wants", "sysinit.target.wants"}, set()),
        "far": (
            {"remote-cryptsetup.target.requires", "remote-fs.target.wants"},
            {"remote-cryptsetup", "remote-fs"},
        ),
        "manual": (set(), {"cryptsetup", "sysinit"}),
    }
    for name, (folders, delayed) in expected.items():
        assert pulled_in_by(tmp_path, name) == folders | {f"dev-mapper-{name}.device.requires"}
        before = {unit.removesuffix(".target") for unit in settings(tmp_path, name)["Before"]}
        assert before == delayed | {"umount", f"blockdev@dev-mapper-{name}"}
        assert settings(tmp_path, name)["Conflicts"] == ["umount.target"]
    assert "network-online.target" in settings(tmp_path, "far")["After"]
    assert settings(tmp_path, "early")["Conflicts"] == []
    drop_in = tmp_path / "units/dev-c.device.d/40-bcrypttab.conf"
    assert drop_in.read_text() == "[Unit]\nJobRunningTimeoutSec=60\n"


def test_names_are_escaped_as_systemd_and_udev_do(generate, tmp_path):
    generate(r"""a-b+@.c LABEL="é /%n-'" /dev/h-1 header=/k\042e\134y\040%H""")
    name = run("systemd-escape", "--", "a-b+@.c").out.strip()
    link = r"/dev/disk/by-label/é\x20\x2f\x25n-\x27"
    unit = settings(tmp_path, name)
    assert unit["BindsTo"] == run("systemd-escape", "--path", "--suffix=device", link).out.split()
    assert unit["RequiresMountsFor"] == [r'"/k\"e\\y %%H"']
    assert r"dev-h\x2d1.device" in unit["Wants"]
    assert unit["ExecStart"][1:] == ["attach", "--ask", "systemd", "--", "a-b+@.c"]


def test_a_key_file_that_a_passphrase_can_replace_is_only_wanted(generate, tmp_path):
    generate("a /dev/a /media/my-stick/key\nb /dev/b /media/my-stick/key plain")
    unit = settings(tmp_path, "a")
    assert {"media.mount", r"media-my\x2dstick.mount"} <= set(unit["Wants"]) & set(unit["After"])
    assert unit["RequiresMountsFor"] == []
    assert settings(tmp_path, "b")["RequiresMountsFor"] == ['"/media/my-stick/key"']


def test_the_device_that_a_file_is_on_is_waited_for(generate, tmp_path):
    generate(
        """
        a /dev/a /k:LABEL=KEYS header=/h:/dev/h,keyfile-timeout=5s
        b /dev/b /k:/dev/k plain
        c /dev/c /dev/null tcrypt-keyfile=/k:/dev/k,tcrypt-keyfile=/etc/k
        """
    )
    a, b, c = (settings(tmp_path, name) for name in "abc")
    stick = r"dev-disk-by\x2dlabel-KEYS.device"
    assert stick in a["Wants"] and a["Requires"] == ["dev-h.device"]
    assert {stick, "dev-h.device"} <= set(a["After"])
    drop_in = tmp_path / f"units/{stick}.d/40-bcrypttab.conf"
    assert drop_in.read_text() == "[Unit]\nJobRunningTimeoutSec=5\n"
    assert b["Requires"] == c["Requires"] == ["dev-k.device"]
    assert a["RequiresMountsFor"] == b["RequiresMountsFor"] == []
    assert c["RequiresMountsFor"] == ['"/etc/k"']


def test_only_our_volumes_wait_for_systemds_measurements(generate, tmp_path):
    generate("a /dev/a none tpm2-signature=/boot/signed.json\nb /dev/b none luks,tpm2-device=auto")
    measurers = {"systemd-pcrmachine.service", "systemd-pcrfs-root.service"}
    ours = settings(tmp_path, "a")
    assert measurers <= set(ours["After"]) and not measurers & set(ours["Wants"])
    assert "boot.mount" in ours["Wants"]
    assert not measurers & set(settings(tmp_path, "b")["After"])
    assert not list(tmp_path.glob("units/**/*measure*")), "this is no initramfs"


def test_under_systemd_messages_go_to_the_kernel_log(native):
    native.run("echo lonely >tab; BCRYPTTAB=tab bcryptsetup-generator . . .")
    assert "bcryptsetup-generator: tab:1: the device is missing" in native.run("dmesg").out


def test_bad_lines_stop_no_others(generate, tmp_path):
    messages = generate(f"bad\n{'+' * 100} /dev/a\n\x1b[2J /dev/b\ngood /dev/c\n").splitlines()
    assert sorted(message.split(":")[2] for message in messages) == ["1", "2", "3"]
    assert [unit.name for unit in tmp_path.glob("units/*.service")] == ["bcryptsetup@good.service"]
