# SPDX-License-Identifier: GPL-2.0-or-later
"""Keys that FIDO2 security keys hold, through the real libfido2 and the kernel's hidraw."""

import json
import shlex

import pytest

from tests.tokens.ctap import PIN_TRIES
from tests.tokens.security_keys import SecurityKeys
from tests.tokens.tpm_keys import PASSPHRASE, QUICK

PIN, OTHER_PIN, SECOND = "271828", "314159", "battery staple"
NO_PIN, NO_TOUCH = "--fido2-with-client-pin=no", "--fido2-with-user-presence=no"
FINGER = "--fido2-with-user-verification=yes"
EXPORT = "bcryptsetup export vault /dev/null --force"
EXISTING = PASSPHRASE.decode().strip()


def lines(*texts):
    return "".join(f"{text}\n" for text in texts).encode()


class Vault:
    """A volume in the guest. `typed` are the lines of standard input."""

    def __init__(self, guest):
        self.guest = guest
        self.run(f"bcryptsetup format vault --size 1M --sparse {' '.join(QUICK)}", EXISTING)

    def run(self, script, *typed, **how):
        __tracebackhide__ = True
        return self.guest.run(script, stdin=lines(*typed), **how)

    def enrol(self, *typed, device="auto", options="", **how):
        command = f"bcryptsetup add-key vault --fido2-device {device} {options}"
        return self.run(command, EXISTING, *typed, **how)

    def refuses(self, *typed, code=2, **how):
        """The failure of an enrolment, which must leave the volume as it was."""
        self.run("cp vault before")
        result = self.enrol(*typed, code=code, **how)
        self.run("cmp vault before")
        return failure(result)

    def by_token(self, *typed, options="", **how):
        command = f"bcryptsetup open --test-passphrase --token-only vault {options}"
        return self.run(command, *typed, **how)

    def slot(self, *typed, options=""):
        return json.loads(self.by_token(*typed, options=f"--json {options}").out)["slot"]

    def fails(self, *typed, **how):
        return failure(self.by_token(*typed, code=2, **how))

    def needs(self):
        rows = json.loads(self.run("bcryptsetup list-keys vault --json", EXISTING).out)
        return [row["needs"] for row in rows[1:]]

    def at_terminal(self, command, *dialogue, code=0):
        """Answer each prompt of the (prompt, reply) pairs, and give all that was shown."""
        script = f"set timeout 120; spawn {command}; expect_after default {{exit 99}}\n"
        for prompt, reply in dialogue:
            script += f'expect -re {{{prompt}[^\\n]*: $}}; send "{reply}\\r"\n'
        script += "expect eof; exit [lindex [wait] 3]"
        return self.run(f"expect -c {shlex.quote(script)}", code=code).out


def failure(result):
    """The one line that says what went wrong."""
    [line] = [line for line in result.err.splitlines() if "touch the security key" not in line]
    return line


def assert_says(line, *words):
    assert all(word in line for word in words), line


@pytest.fixture
def new_key(native):
    return SecurityKeys(native)


@pytest.fixture
def vault(native, new_key):
    return Vault(native)


@pytest.fixture
def key(vault, new_key):
    """A security key with PIN, enrolled in slot 1."""
    enrolled = new_key(pin=PIN)
    vault.enrol(PIN)
    enrolled.set(pins_seen=0, touches=0)
    return enrolled


def test_a_security_key_opens_and_resumes_a_volume(vault, key):
    assert vault.needs() == ["fido2 (PIN, touch)"]
    opened = vault.run("modprobe dm-bcrypt; bcryptsetup open --token-only vault data", PIN)
    assert "touch the security key" in opened.err
    assert (key.pins_seen, key.touches, key.relying_parties) == (1, 1, ["dm-bcrypt"])
    vault.run("echo precious | dd of=/dev/mapper/data conv=fsync; bcryptsetup suspend data")

    key.unplug()
    assert "(token-absent)" in vault.run("bcryptsetup resume --token-only data", PIN, code=2).err
    key.plug()
    vault.at_terminal("bcryptsetup resume data", ("PIN of the security key", PIN))
    assert vault.run("head -c8 /dev/mapper/data; bcryptsetup close data").out == "precious"
    vault.run("bcryptsetup export vault plain; grep -qa precious plain", EXISTING)

    [secret] = set(key.secrets)
    stored = vault.run("cat vault").raw
    assert bytes.fromhex(secret) not in stored and PIN.encode() not in stored
    shown = vault.by_token(PIN, options="--debug").err
    assert secret not in shown and PIN not in shown


def test_the_pin_and_the_touch_can_each_be_left_out(vault, new_key):
    key = new_key(pin=PIN, secret_without_touch=True)
    vault.enrol(options=NO_PIN)
    vault.enrol(PIN, options=NO_TOUCH)
    vault.enrol(options=f"{NO_PIN} {NO_TOUCH}")
    assert vault.needs() == ["fido2 (touch)", "fido2 (PIN, no touch)", "fido2 (no touch)"]
    for slot, pins, touches in [(1, 0, 1), (2, 1, 0), (3, 0, 0)]:
        key.set(pins_seen=0, touches=0)
        assert vault.slot(*[PIN] * pins, options=f"--key-slot {slot}") == slot
        assert (key.pins_seen, key.touches) == (pins, touches)
    key.set(user="away")
    vault.run(EXPORT)


def test_a_security_key_with_no_pin_is_enrolled_with_a_warning(vault, new_key):
    key = new_key()
    assert vault.enrol().err.count(f"{key.path} has no PIN") == 1
    assert vault.needs() == ["fido2 (touch)"]
    key.set(pin=PIN)
    assert vault.slot() == 1
    key.set(always_uv=True)
    assert_says(vault.fails(), key.path, "demands its PIN")
    assert key.pins_seen == 0


def test_either_of_two_security_keys_opens_and_gets_only_its_own_pin(vault, key, new_key):
    spare = new_key(pin=OTHER_PIN)
    assert_says(vault.refuses(OTHER_PIN, code=1), "several", key.path, spare.path)
    vault.run(f"ln -s {spare.path} link")
    vault.enrol(OTHER_PIN, device="link")
    assert key.pins_seen == 0

    assert_says(failure(vault.by_token(OTHER_PIN, code=1)), "slot 1 or 2", "--key-slot")
    vault.at_terminal(EXPORT, (f"key slot 1, at {key.path[:-1]}", PIN))
    assert vault.slot(OTHER_PIN, options="--key-slot 2") == 2
    assert vault.slot(OTHER_PIN, options=f"--fido2-device {spare.path}") == 2
    key.unplug()
    stranger = new_key(pin="another")
    shown = vault.by_token(OTHER_PIN).err
    assert "key slot 2" in shown and "key slot 1" not in shown
    spare.unplug()
    key.plug()
    assert vault.slot(PIN) == 1
    assert (key.tries, spare.tries) == (PIN_TRIES, PIN_TRIES)
    assert (key.pins_seen, stranger.pins_seen, stranger.touches) == (2, 0, 0)


def test_an_absent_or_wrong_security_key_is_named_and_gets_no_pin(vault, key, new_key):
    key.unplug()
    assert_says(vault.fails(PIN), "no security key is attached", "(token-absent)")
    assert_says(vault.refuses(PIN), "no security key is attached", "(token-absent)")
    wrong = new_key(pin=OTHER_PIN)
    assert_says(vault.fails(PIN), wrong.path, "not the one that was enrolled", "(wrong-token)")
    shown = vault.at_terminal(EXPORT, ("Passphrase for", EXISTING))
    assert "not the one that was enrolled" in shown and "PIN" not in shown
    new_key(version="U2F_V2")
    assert_says(vault.fails(PIN), "none of the 2 security keys", "(wrong-token)")
    assert (wrong.pins_seen, wrong.touches) == (0, 0)


def test_a_device_that_is_no_security_key_is_left_alone(vault, key):
    for device in ["/dev/kmsg", "vault", "/dev/hidraw9"]:
        assert_says(vault.refuses(PIN, device=device), f"no security key at {device}")
        assert "(token-absent)" in vault.fails(PIN, options=f"--fido2-device {device}")
    assert key.pins_seen == 0


def test_a_user_without_permission_is_told_so(vault, key):
    vault.run("chown tester vault")
    assert_says(vault.fails(PIN, user=True), "no permission", key.path)
    assert_says(failure(vault.enrol(PIN, user=True, code=2)), "no permission", key.path)
    vault.run(f"chown tester {key.path}")
    vault.by_token(PIN, user=True)


def test_a_wrong_pin_uses_exactly_one_try(vault, key):
    assert_says(vault.fails(OTHER_PIN, PIN), key.path, "7 tries are left", "(wrong-pin)")
    assert_says(vault.refuses(OTHER_PIN, PIN), "6 tries are left", "(wrong-pin)")
    assert (key.pins_seen, key.tries, key.touches) == (2, 6, 0)
    key.unplug()
    key.plug()
    vault.at_terminal(EXPORT, ("6 tries left", OTHER_PIN), ("5 tries left", PIN))
    assert (key.pins_seen, key.tries) == (4, PIN_TRIES)


def test_no_try_is_spent_on_what_cannot_be_the_pin(vault, key):
    vault.run(EXPORT, EXISTING)
    vault.run(EXPORT, "a wrong passphrase", code=2)
    vault.run("bcryptsetup open --test-passphrase vault", PIN, code=2)
    assert "none was given" in failure(vault.run(EXPORT, code=2))
    vault.at_terminal(EXPORT, ("PIN of", ""), ("Passphrase for", EXISTING))
    for typed in ["123", "1" * 64, "2718\x0028"]:
        assert_says(vault.fails(typed), "not tried", "(wrong-pin)")
    key.set(shortest_pin=6)
    assert_says(vault.fails("12345"), "too short", "8 tries are left")
    assert key.pins_seen == 0

    assert vault.slot(f"\ufeff{PIN}\r") == 1
    key.set(pin="é" * 31 + " ")
    assert vault.slot(key.pin) == 1


def test_the_last_try_is_used_only_if_the_token_is_chosen(vault, key):
    key.set(tries=2)
    shown = vault.at_terminal(EXPORT, ("2 tries left", OTHER_PIN), ("Passphrase for", EXISTING))
    assert_says(shown, "1 try is left", "one more wrong PIN would lock")
    assert "PIN of" not in vault.at_terminal(EXPORT, ("Passphrase for", EXISTING))
    assert (key.pins_seen, key.tries) == (1, 1)
    assert vault.slot(PIN) == 1


def test_a_locked_security_key_says_how_to_go_on(vault, key):
    vault.fails(OTHER_PIN)
    vault.fails(OTHER_PIN)
    for typed in [OTHER_PIN, PIN]:
        assert_says(vault.fails(typed), key.path, "unplug it", "(token-locked-out)")
    assert key.tries == PIN_TRIES - 3
    key.unplug()
    key.plug()
    assert vault.slot(PIN) == 1

    key.set(must_change_pin=True, pins_seen=0)
    assert_says(vault.fails(PIN), "change it", "(token-locked-out)")
    key.set(must_change_pin=False, tries=1)
    for line in [vault.fails(OTHER_PIN), vault.fails(PIN), vault.refuses(PIN)]:
        assert_says(line, key.path, "blocked its PIN", "(token-locked-out)")
    assert key.pins_seen == 1


def test_a_security_key_that_is_not_touched_or_is_unplugged(vault, key):
    for user, words in [
        ("timeout", ["not touched in time", "(token-unreachable)"]),
        ("unplug", ["was unplugged", "(token-absent)"]),
    ]:
        key.set(user=user)
        assert_says(vault.fails(PIN), *words)
        key.plug()
        assert_says(vault.refuses(PIN), *words)
        key.plug()
    key.set(user="away")
    line = vault.fails(PIN, options="--token-timeout 3")
    assert_says(line, key.path, "not touched in time", "(token-unreachable)")
    assert key.cancelled == 1
    key.set(user="touch")
    assert vault.slot(PIN) == 1


@pytest.mark.slow
def test_a_security_key_that_hangs_does_not_hide_another(vault, key, new_key):
    key.unplug()
    hanging = new_key(hangs=True)
    line = vault.fails(PIN, options="--token-timeout 1")
    assert_says(line, hanging.path, "did not answer in time", "(token-unreachable)")
    key.plug()
    assert vault.slot(PIN, options="--token-timeout 8") == 1
    assert "several" in vault.refuses(PIN, options="--token-timeout 8", code=1)


def test_a_security_key_that_takes_the_place_of_another_gets_no_pin(vault, key, new_key):
    path = key.path
    vault.run(f"""
        mkfifo typed; exec 3<>typed
        {{ {EXPORT} --token-only --debug <typed 2>shown || echo $? >code; }} &
        until grep -qs 'asking: PIN' shown; do sleep 0.05; done
    """)
    key.unplug()
    wrong = new_key(pin=OTHER_PIN)
    assert wrong.path == path
    shown = vault.run(f"echo {PIN} >typed; until [ -s code ]; do sleep 0.05; done; cat shown").out
    assert "(wrong-token)" in shown and wrong.pins_seen == 0


def test_with_a_passphrase_neither_opens_alone(vault, new_key):
    key = new_key(pin=PIN)
    vault.enrol(SECOND, PIN, options=f"--with-passphrase {' '.join(QUICK)}")
    assert vault.needs() == ["fido2 (PIN, touch) + passphrase"]
    assert vault.slot(SECOND, PIN) == 1
    assert "wrong passphrase" in vault.fails(EXISTING, PIN)
    key.set(pins_seen=0)
    vault.fails(PIN)
    vault.fails(SECOND)
    vault.run(EXPORT, SECOND, code=2)
    assert key.pins_seen == 0
    key.unplug()
    assert "(token-absent)" in vault.fails(SECOND, PIN)


def test_a_security_key_whose_second_answer_differs_is_not_enrolled(vault, new_key):
    new_key(pin=PIN, good_secrets=1)
    assert_says(vault.refuses(PIN), "no key was added", "two different secrets")


@pytest.mark.slow
def test_a_security_key_that_could_not_do_its_job_is_not_enrolled(vault, new_key):
    for settings, options, code, words in [
        ({"hmac_secret": False}, "", 2, "lacks FIDO2's hmac-secret"),
        ({"version": "U2F_V2"}, "", 2, "lacks FIDO2's hmac-secret"),
        ({"skips_touch": True}, "", 2, "without checking its user"),
        ({"credential_size": 1024}, "", 2, "too long"),
        ({"least_protection": 3}, "", 1, "cannot be told from a wrong one"),
        ({}, NO_TOUCH, 1, "gives no secret without a touch"),
        ({}, FINGER, 1, "cannot verify its user"),
        ({"always_uv": True}, NO_PIN, 1, "insists on its PIN"),
        ({"always_uv": True, "pin": None}, "", 1, "give it a PIN"),
    ]:
        key = new_key(**{"pin": PIN} | settings)
        assert_says(vault.refuses(PIN, options=options, code=code), "no key was added", words)
        key.unplug()


@pytest.mark.slow
def test_keys_without_hmac_secret_do_not_count_as_several(vault, new_key):
    new_key(version="U2F_V2")
    new_key(pin=PIN, credential_size=1023)
    new_key(pin=OTHER_PIN, hmac_secret=False)
    vault.enrol(PIN)
    assert vault.slot(PIN) == 1


def test_a_ctap_2_0_key_works_with_a_warning(vault, new_key):
    new_key(pin=PIN, version="FIDO_2_0")
    assert vault.enrol(PIN).err.count("speaks only CTAP 2.0") == 1
    assert vault.slot(PIN) == 1
    assert "7 tries are left" in vault.fails(OTHER_PIN)
    vault.enrol(PIN, options=NO_PIN)  # it needs the PIN to enrol, but not to unlock
    assert vault.slot(options="--key-slot 2") == 2


def test_a_key_that_always_verifies_gets_the_pin_only_if_it_is_meant(vault, new_key):
    key = new_key(pin=PIN, always_uv=True, probe_needs_pin=True)
    vault.enrol(PIN)
    assert vault.slot(PIN) == 1
    new_key(pin=OTHER_PIN)
    key.set(pins_seen=0)
    assert_says(vault.fails(PIN), key.path, "will not say", "unplug the others")
    assert key.pins_seen == 0
    assert vault.slot(PIN, options=f"--fido2-device {key.path}") == 1
    key.set(probe_needs_pin=False)
    assert vault.slot(PIN) == 1


def test_a_fingerprint_takes_the_place_of_the_pin(vault, new_key):
    key = new_key(pin=PIN, finger="known", always_uv=True)
    assert "no PIN will be asked for" in vault.enrol(options=FINGER).err
    assert vault.needs() == ["fido2 (verification, touch)"]
    key.set(fingers_seen=0)
    assert vault.slot() == 1
    assert (key.fingers_seen, key.pins_seen) == (1, 0)
    key.set(finger="unknown")
    assert "did not recognise its user" in vault.fails()
    key.set(finger="blocked")
    assert_says(vault.fails(), "unblock it", "(token-locked-out)")


@pytest.mark.slow
def test_rekeying_carries_the_key_of_an_absent_security_key(vault, key):
    key.unplug()
    vault.run("bcryptsetup reencrypt -q vault", EXISTING)
    key.plug()
    assert vault.slot(PIN) == 1


def test_ctrl_c_withdraws_the_request_for_a_touch(vault, key):
    key.set(user="away")
    command = "bcryptsetup open --test-passphrase --token-only vault"
    vault.run(
        f"set -m; {command} <<<{PIN} 2>notes &"
        "until grep -q touch notes; do sleep .1; done; sleep 2; kill -INT -$!;"
        "while pgrep -r D,R,S token-fido2; do sleep .1; done"
    )
    key.set(user="touch")
    assert vault.slot(PIN) == 1
