# SPDX-License-Identifier: GPL-2.0-or-later
"""`bcryptsetup accelerate` on a running kernel, which here has no initramfs."""

import json
import re

import pytest

from guests import build
from tests.boot import accelerated
from tests.boot.accelerated import RULE, servers, status

ON, OFF = "bcryptsetup accelerate on", "bcryptsetup accelerate off"
OURS = "/lib/modules/$(uname -r)/extra/dm-bcrypt.ko"


@pytest.fixture
def system(native):
    accelerated.install(native)
    native.ram_disks(2, 24)
    return native


def open_luks(system, number):
    system.run(
        f"""
        printf secret >key
        cryptsetup isLuks /dev/ram{number} ||
            cryptsetup luksFormat -q -d key --pbkdf pbkdf2 --pbkdf-force-iterations 1000 \\
                /dev/ram{number}
        cryptsetup open -d key /dev/ram{number} luks{number}
        """
    )


def refused(system, code):
    """The message of an `on` that changes nothing."""
    before = system.run("ls /etc/modprobe.d").out
    result = system.run(ON, code=code)
    assert result.err.count("\n") == 1 and result.out == ""
    assert system.run("ls /etc/modprobe.d").out == before
    return result.err


def test_it_takes_effect_at_once_and_the_data_stays(system):
    open_luks(system, 0)
    system.run("echo before >/dev/mapper/luks0; cryptsetup close luks0")
    assert status(system) == {
        "switched_on": False,
        "new_mappings": "dm-crypt",
        "after_reboot": "dm-crypt",
        "mappings": [],
        "kernels": [
            {
                "release": system.kernel.release,
                "initramfs": None,
                "served_by": "dm-crypt",
                "reason": "switched off",
            }
        ],
    }

    said = system.run(f"umask 077; {ON}").err
    assert "unaudited code" in said and "from now on" in said
    assert system.run(f"stat -c %a {RULE}").out == "644\n"
    open_luks(system, 0)
    assert (
        system.run("head -n 1 /dev/mapper/luks0; echo after >/dev/mapper/luks0").out == "before\n"
    )
    report = status(system)
    assert report["switched_on"] and report["new_mappings"] == report["after_reboot"] == "dm-bcrypt"
    engine = re.search(r" crypt engine=(\S+)", system.run("dmsetup status luks0").out)[1]
    assert report["mappings"] == [{"name": "luks0", "served_by": "dm-bcrypt", "engine": engine}]
    assert json.loads(system.run(f"{ON} --json").out) == report
    assert re.search(r"luks0 +dm-bcrypt", system.run("bcryptsetup accelerate status").out)

    assert "stay on dm-bcrypt until they are closed" in system.run(OFF).err
    open_luks(system, 1)
    report = status(system)
    assert servers(report["mappings"]) == {"luks0": "dm-bcrypt", "luks1": "dm-crypt"}
    assert report["new_mappings"] == report["after_reboot"] == "dm-crypt"
    system.run("cryptsetup close luks0")
    open_luks(system, 0)
    assert system.run("head -n 1 /dev/mapper/luks0; ls /etc/modprobe.d").out == "after\n"
    assert system.run(OFF).err == "bcryptsetup: switched off\n"


def test_it_waits_for_the_next_boot_while_dm_crypt_is_in_use(system):
    open_luks(system, 0)
    assert "dm-crypt is in use, so it takes effect at the next boot" in system.run(ON).err
    system.run(
        f"""
        printf '%s\\n' '0 8 zero' '8 8 crypt aes-xts-plain64 {"01" * 16}{"02" * 16} 0 /dev/ram1 0' |
            dmsetup create mixed
        dmsetup create other --table '0 8 zero'
        dmsetup create empty --notable
        """
    )
    report = status(system)
    assert servers(report["mappings"]) == {"luks0": "dm-crypt", "mixed": "dm-crypt"}
    assert (report["new_mappings"], report["after_reboot"]) == ("dm-crypt", "dm-bcrypt")
    assert "from now on" in system.run(f"dmsetup remove_all; {ON}").err


def test_the_guide_works_as_written_and_describes_each_field(system):
    guide = (build.ROOT / "docs/accelerate.md").read_text()
    shown = "".join(re.findall(r"(?s)```sh\n(.*?)```", guide))
    assert re.search(r"switched on: +yes", system.run(shown.replace("sudo ", "")).out)
    assert not status(system)["switched_on"]

    open_luks(system, 0)
    fields = set()
    json.loads(system.run(f"{ON} --json").out, object_hook=fields.update)
    described = (build.ROOT / "docs/scripting.md").read_text().partition("### `accelerate`")[2]
    assert fields <= set(re.findall(r"`([a-z_]+)`", described.partition("\n#")[0]))


@pytest.mark.parametrize(
    "line",
    [
        "install dm-crypt /bin/false",
        "softdep dm_crypt pre: brd",
        "alias dm-crypt off",
        "blacklist dm-bcrypt",
    ],
)
def test_a_line_of_modprobes_that_is_in_the_way(system, line):
    add = f"echo {line} >/etc/modprobe.d/admin.conf"
    system.run(add)
    assert f'"{line.replace("-", "_")}"' in refused(system, 5)

    # Should it come later, it wins, and the status knows.
    system.run(f"rm /etc/modprobe.d/admin.conf; {ON}; rmmod dm-bcrypt; {add}")
    report = status(system)
    assert report["switched_on"] and report["new_mappings"] == report["after_reboot"] == "dm-crypt"
    system.run("modprobe dm-crypt || true; test ! -e /sys/module/dm_bcrypt")


def test_lines_of_modprobes_that_are_not_in_the_way(system):
    lines = (
        "'blacklist dm-crypt' 'options dm-crypt max_read_size=65536' 'options dm-bcrypt crypt=1'"
    )
    system.run(f"printf '%s\\n' {lines} >/etc/modprobe.d/admin.conf")
    assert 'max_read_size=65536" has no effect on dm-bcrypt' in system.run(ON).err
    system.run("rmmod dm-bcrypt")
    open_luks(system, 0)
    assert servers(status(system)["mappings"]) == {"luks0": "dm-bcrypt"}

    system.run(f"cryptsetup close luks0; rmmod dm-bcrypt; rm {OURS}")
    open_luks(system, 0)
    assert system.run("cat /sys/module/dm_crypt/parameters/max_read_size").out == "65536\n"
    assert 'crypt=1" can still give' in system.run(OFF).err


def test_the_rule_survives_a_softdep_on_dm_crypt_and_a_windows_editor(system):
    system.run(
        f"""
        echo softdep dm-bcrypt pre: dm-crypt >/etc/modprobe.d/admin.conf
        {ON}
        printf 'blacklist dm-bcrypt\\r\\n' >>/etc/modprobe.d/admin.conf  # modprobe ignores it
        sed -i 's/$/\\r/' {RULE}
        rmmod dm-bcrypt
        timeout 60 modprobe dm-crypt
        """
    )
    open_luks(system, 0)
    report = status(system)
    assert report["new_mappings"] == servers(report["mappings"])["luks0"] == "dm-bcrypt"
    system.run(f"cryptsetup close luks0; rmmod dm-bcrypt; rm {OURS}")
    open_luks(system, 0)


def test_a_boot_folder_that_is_not_mounted(system):
    system.run(
        """
        echo /dev/vda1 /boot ext4 defaults >fstab
        touch /etc/fstab; mount --bind fstab /etc/fstab
        """
    )
    system.run(f"{ON}; umount /boot")
    for action in ("on", "off", "status"):
        assert "is not mounted" in system.run(f"bcryptsetup accelerate {action}", code=1).err


def test_a_module_that_cannot_serve(system):
    released = accelerated.released_module(system.kernel)
    system.run(f"insmod {released}")
    assert "an older dm-bcrypt module is still loaded" in refused(system, 1)
    system.run("rmmod dm-bcrypt; echo options dm-bcrypt crypt=maybe >/etc/modprobe.d/admin.conf")
    assert "does not load" in refused(system, 1)
    system.run(f"rm /etc/modprobe.d/admin.conf; ln -sf {released} {OURS}; depmod")
    assert "is too old" in refused(system, 1)
    system.run(f"rm {OURS}; depmod")
    assert "has no dm-bcrypt module" in refused(system, 1)

    assert "takes effect once the module loads" in system.run(f"{ON} --force").err
    open_luks(system, 0)
    report = status(system)
    assert report["switched_on"] and report["after_reboot"] == "dm-crypt"
    assert "has no dm-bcrypt module" in report["kernels"][0]["reason"]


def test_a_kernel_that_lists_dm_crypt_as_built_in(system):
    system.run("sed -i '1i kernel/drivers/md/dm-crypt.ko' /lib/modules/*/modules.builtin")
    assert f"dm-crypt is built into Linux {system.kernel.release}" in refused(system, 1)
    system.run(f"{ON} --force", code=1)
    system.run("test ! -e /sys/module/dm_bcrypt")
    assert "built into" in status(system)["kernels"][0]["reason"]


def test_a_chroot_leaves_the_running_kernel_alone(system):
    def in_chroot(command, code=0):
        # A root of its own, with the same files and mounts.
        script = f"""
            mkdir -p root; mount -t tmpfs root root; cd root
            for entry in /*; do
                if [ -L $entry ]; then
                    cp -P $entry .
                elif [ -d $entry -a $entry != /scratch ]; then
                    mkdir .$entry; mount --rbind $entry .$entry
                fi
            done
            chroot . {command}
        """
        return system.run("unshare --mount bash -e", stdin=script.encode(), code=code).err

    assert "this is a chroot" in in_chroot(ON, code=1)
    assert "at the next boot" in in_chroot(f"{ON} --force")
    system.run(f"test -e {RULE} -a ! -e /sys/module/dm_bcrypt; modprobe dm-crypt")
    assert "at the next boot" in in_chroot(OFF)
    assert system.run("ls /etc/modprobe.d; cat /sys/module/dm_bcrypt/parameters/crypt").out == "Y\n"


def test_only_root_and_one_at_a_time(system):
    for action in ("on", "off", "status"):
        assert "needs root" in system.run(f"bcryptsetup accelerate {action}", user=True, code=2).err
    for command in (ON, OFF):
        busy = system.run(f"flock /run/bcryptsetup-accelerate.lock {command}", code=5)
        assert "wait for it to end" in busy.err
    system.run("mount -o remount,ro /etc/modprobe.d")
    assert "Read-only file system" in refused(system, 1)
    system.run("rm /usr/local/libexec/bcryptsetup/initramfs-survey")
    assert "install bcryptsetup with its hooks" in refused(system, 1)
    assert "takes on, off or status" in system.run("bcryptsetup accelerate yes", code=1).err
