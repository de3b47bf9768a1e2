# SPDX-License-Identifier: GPL-2.0-or-later
"""LUKS2 by its tokens and by a key command. The TPM is swtpm, under systemd's own plugin."""

import json
from pathlib import Path

import foreign_volumes
import pytest
from foreign_volumes import FAST, cryptsetup, luks_format

from guests import shell

folder = foreign_volumes.folder

HERE = Path(__file__).parent

# Slot 0 has the passphrase "secret", and slot 1 that of a keyring token.
KEYRING = f"""
    printf secret >key; printf hidden >other; truncate -s 4M vol
    cryptsetup luksFormat -q vol -d key --offset 4096 {" ".join(FAST)} >/dev/null
    cryptsetup luksAddKey vol other -d key {" ".join(FAST)}
    cryptsetup token add vol --key-description ours -S 1 >/dev/null
"""
# systemd 252's plugin takes no TPM but the one that /sys/class lists.
TPM = f"""
    mkdir -p class/tpmrm/tpmrm0 class/misc/device-mapper; mount --bind class /sys/class
    trap 'umount /sys/class; rm -f /dev/tpmrm0' EXIT
    python3 {HERE}/tpm.py /dev/tpmrm0 &>log &
    until [ -e /dev/tpmrm0 ]; do kill -0 $! || {{ cat log >&2; false; }}; sleep 0.05; done
    enrol() {{
        PASSWORD=secret NEWPIN=1234 \
            systemd-cryptenroll vol --tpm2-device=/dev/tpmrm0 --tpm2-pcrs= $1
    }}
    # The kernel's resource manager would free what the last client left.
    bcryptsetup() {{ tpm2_flushcontext -T device:/dev/tpmrm0 -l; command bcryptsetup "$@"; }}
"""
AGENT = r"""
    export BCRYPTTAB=tab PATH=$PWD:$PATH
    printf '#!/bin/sh\necho "$*" >>asked; sed -n "$(wc -l <asked)p" answers' >systemd-ask-password
    chmod +x systemd-ask-password
"""


def with_key(guest, payload, command, **options):
    script = f"keyctl add user ours {payload} @s >/dev/null; {command}"
    return guest.run(f"keyctl session - bash -ec '{script}' 2>&1", **options).out


def test_a_keyring_token_opens_resumes_and_attaches(native):
    native.run(KEYRING)
    with_key(
        native,
        "hidden",
        """
        cryptsetup open --token-only vol v; cat /dev/mapper/v >clear; cryptsetup close v
        bcryptsetup open vol v; bcryptsetup suspend v; bcryptsetup resume v
        cmp clear /dev/mapper/v; bcryptsetup close v
        bcryptsetup export vol - | cmp - clear
        echo "v $PWD/vol none luks" >tab
        BCRYPTTAB=tab bcryptsetup attach v; cmp clear /dev/mapper/v
        """,
    )


def test_when_a_token_is_tried(native):
    native.run(KEYRING)
    test = "bcryptsetup open --test-passphrase vol"
    for payload, command, code, words in [
        ("hidden", f"{test} --token-only", 0, ""),
        ("hidden", f"{test} --token-only --token-id 0 --token-type luks2-keyring -S 1", 0, ""),
        ("hidden", test, 1, "no passphrase"),
        ("hidden", f"echo wrong | {test} --token-id 0", 2, "no effect with --test-passphrase"),
        ("hidden", "(sleep 0.2; echo wrong) | bcryptsetup open vol v", 2, "no LUKS key slot"),
        ("hidden", "bcryptsetup open vol v -d vol", 2, "no LUKS key slot"),
        ("hidden", "bcryptsetup open vol v -S 0", 1, "no passphrase"),
        ("hidden", f"{test} --token-only --token-id 1", 1, "no such token"),
        ("hidden", f"{test} --token-only --token-type systemd-tpm2", 1, "no such token"),
        ("hidden", f"{test} --token-only -d key", 1, "not both"),
        ("secret", f"{test} --token-only", 2, "missing or wrong"),
    ]:
        assert words in with_key(native, payload, command, code=code), command
    native.run("cryptsetup config vol -S 1 --priority ignore")
    with_key(native, "hidden", f"{test} --token-only", code=1)
    with_key(native, "hidden", f"{test} --token-only --token-id 0")


def test_tokens_are_listed_as_text_and_a_failing_one_leaves_the_passphrase(cli, folder):
    luks_format()
    kind = "odd\x1b[2J\n%s"
    token = json.dumps({"type": kind, "keyslots": ["0"]}).encode()
    cryptsetup("token", "import", "vol", "--token-id", 3, stdin=token)
    report = json.loads(cli("dump", "--json", "vol").out)
    assert report["tokens"] == [{"id": 3, "type": kind, "key_slots": [0]}]
    error = cli("export", "vol", "-", "--token-only", code=1).err
    assert "no plugin" in error and error.count("\n") == 1
    assert "\x1b" not in error + cli("dump", "vol").out
    warning, error = cli("export", "vol", "-", code=1).err.splitlines()
    assert "no plugin" in warning and "no passphrase was read" in error


def test_the_mark_of_a_recovery_key_is_not_tried(cli, folder):
    luks_format()
    token = json.dumps({"type": "systemd-recovery", "keyslots": ["0"]}).encode()
    cryptsetup("token", "import", "vol", stdin=token)
    [error] = cli("export", "vol", "-", code=1).err.splitlines()
    assert "no passphrase was read" in error


def test_waiting_for_a_silent_pipe_is_announced(native):
    native.run(KEYRING)
    with_key(
        native,
        "hidden",
        """
        said() { for _ in {1..200}; do grep -qs waiting error && return; sleep 0.1; done; }
        said | bcryptsetup open vol v 2>error; grep "waiting for a passphrase" error
        """,
    )


def test_a_plugin_is_asked_once(native):
    """Each time may cost a touch."""
    plugin, source = native.shared / "libcryptsetup-token-test.so", HERE / "plugin.c"
    (native.shared / "versions").write_text("CRYPTSETUP_TOKEN_1.0 { global: *; };")
    versions = f"-Wl,--version-script={native.shared}/versions"
    shell.run("cc", "-shared", "-fPIC", versions, "-o", plugin, source)
    asked = native.run(
        f"""{KEYRING}
        plugins=/usr/lib/$(uname -m)-linux-gnu/cryptsetup
        mount --bind {native.shared} $plugins; trap "umount $plugins" EXIT
        echo '{{"type": "test", "keyslots": ["0", "1"]}}' | cryptsetup token import vol >/dev/null
        try() {{ bcryptsetup open --test-passphrase --token-only --token-type test vol 2>&1; }}
        ANSWER=hidden try; ANSWER=wrong try || echo $?
        """
    ).out.splitlines()
    assert asked[:3] == ["asked", "bcryptsetup: key slot 1 opens it", "asked"]
    assert "missing or wrong" in asked[3] and asked[4:] == ["2"]


@pytest.mark.parametrize(("says", "code"), [("printf secret", 0), ("echo secret", 0), ("id", 2)])
def test_a_key_command_gives_a_luks_passphrase(cli, folder, says, code):
    luks_format("--type", "luks1")
    Path("program").write_text(f"#!/bin/sh\ncat; {says}\n")
    Path("program").chmod(0o755)
    cli("open", "--test-passphrase", "vol", "--key-command", "./program", code=code)
    cli("open", "--test-passphrase", "vol", "--key-command", "false", code=1)


@pytest.mark.parametrize(("end", "words"), [("\r\n", "a carriage return"), (" \n", "a blank")])
def test_white_space_that_spoils_a_passphrase_is_named(cli, folder, end, words):
    luks_format("--type", "luks1")
    Path("program").write_text(f"#!/bin/sh\nprintf 'secret{end}'\n")
    Path("program").chmod(0o755)
    test = ("open", "--test-passphrase", "vol")
    assert words in cli(*test, "--key-command", "./program", code=2).err
    assert words in cli(*test, stdin=f"secret{end}".encode(), code=2).err
    assert "warning" not in cli(*test, stdin=b"wrong\n", code=2).err


def test_a_tpm_unlocks(native):
    dump = native.run(
        f"""{KEYRING} {TPM}
        enrol; bcryptsetup open --test-passphrase --token-only --token-type systemd-tpm2 vol
        bcryptsetup export -d key vol clear; bcryptsetup export vol - | cmp - clear
        bcryptsetup dump --json vol
        """
    )
    assert json.loads(dump.out)["tokens"][1] == {"id": 1, "type": "systemd-tpm2", "key_slots": [2]}


def test_a_pin_is_asked_for_only_on_request_and_is_not_shared(native):
    asked = native.run(
        f"""{KEYRING} {TPM} {AGENT}
        enrol --tpm2-with-pin=yes
        exits() {{ "${{@:2}}" 2>error && code=0 || code=$?; cat error >&2; [ $code = $1 ]; }}
        # swtpm locks out at the third wrong PIN. Two follow, so these three cannot have been any.
        exits 1 bcryptsetup open vol v; grep -q 'PIN, which is asked for only if' error
        echo wrong | exits 2 bcryptsetup open vol v --token-id 1
        echo | exits 1 bcryptsetup open vol v --token-only --token-id 1
        echo 4321 | exits 2 bcryptsetup open vol v --token-only --token-id 1
        echo "v $PWD/vol none luks,tpm2-device=auto" >tab
        printf '%s\\n' 4321 wrong secret 1234 >answers
        for _ in 1 2; do bcryptsetup attach --ask systemd v; bcryptsetup detach v; done
        cat asked
        """
    ).out.splitlines()
    assert ["PIN of token 1" in line for line in asked] == [True, False, False, True]
    assert ["--keyname" in line for line in asked] == [False, True, True, False]
    assert ["--accept-cached" in line for line in asked] == [False, True, False, False]
