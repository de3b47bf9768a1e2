# SPDX-License-Identifier: GPL-2.0-or-later
"""How /etc/bcrypttab is read, as `check-tab` and the initramfs's planner show it."""

import json
import re

import pytest

from guests.build import ROOT

UUID = "5d1f0c52-7b0e-4a43-9c37-2f6e8a1b9d04"
SAMPLE = f"""# name device key options
root UUID={UUID} none discard,initramfs,tries=0
data PARTUUID=0c9a7e11-02 /etc/data.key header=/etc/data.hdr,readonly,timeout=2min,_netdev
swap /dev/sda3 /dev/urandom swap,cipher=aes-xts-plain64,size=512
old /srv/old.img none luks,noauto,nofail
"""
UNDERSTOOD = [
    ("root", f"UUID={UUID}", None, {"tries": 0, "discard": True, "initramfs": True}),
    (
        *("data", "PARTUUID=0c9a7e11-02", "/etc/data.key"),
        {"header": "/etc/data.hdr", "timeout": 120, "readonly": True, "_netdev": True},
    ),
    ("swap", "/dev/sda3", None, {"swap": True, "cipher": "aes-xts-plain64", "size": 512}),
    ("old", "/srv/old.img", None, {"luks": True, "noauto": True, "nofail": True}),
]


@pytest.fixture
def check(cli, tmp_path):
    def entries_and_messages(text, code=0):
        (tmp_path / "tab").write_bytes(text if isinstance(text, bytes) else text.encode())
        result = cli("check-tab", "--json", "tab", cwd=tmp_path, code=code)
        fields = ("name", "device", "key_file", "options")
        rows = json.loads(result.out or "[]")
        messages = re.sub(r'{ "error": "invalid", .* cannot be used" }\n', "", result.err)
        return [tuple(row[field] for field in fields) for row in rows], messages

    return entries_and_messages


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(SAMPLE, id="as it is"),
        pytest.param(SAMPLE.replace("\n", "\r\n"), id="CRLF"),
        pytest.param(SAMPLE.replace("\n", "\r"), id="CR"),
        pytest.param("\ufeff" + SAMPLE.split("\n", 1)[1].rstrip(), id="BOM, no last newline"),
        pytest.param(SAMPLE.replace(" ", "\t \t").replace("\n", " \n\n  "), id="blanks"),
        pytest.param(SAMPLE.replace(UUID, f'"{UUID.upper()}"'), id="quoted UUID"),
        pytest.param(SAMPLE.replace(f"UUID={UUID}", f"'UUID={UUID}'"), id="quoted field"),
        pytest.param(SAMPLE.replace("\n", "  # it's a note\n"), id="comments"),
        pytest.param(b"# caf\xe9\n" + SAMPLE.encode(), id="Latin-1 comment"),
        pytest.param(SAMPLE.replace("readonly", "read-only,no-read-workqueue,"), id="spellings"),
    ],
)
def test_forms_that_mean_the_same(check, text):
    assert check(text) == (UNDERSTOOD, "")


@pytest.mark.parametrize(
    ("line", "entry"),
    [
        ("a /dev/a", ("a", "/dev/a", None, {})),
        ("a /dev/a - -", ("a", "/dev/a", None, {})),
        (r'a LABEL="my #1" /o\040o/d' + "'or", ("a", "LABEL=my #1", "/o o/d'or", {})),
        (r"a /dev/disk/by-label/a\x20b", ("a", r"/dev/disk/by-label/a\x20b", None, {})),
        (r"a /a\0040b\0401 /\0303\0251\00541", ("a", "/a b 1", "/é,1", {})),
        (
            "a /dev/a none tcrypt-hidden",
            ("a", "/dev/a", None, {"tcrypt": True, "tcrypt-hidden": True}),
        ),
        (
            "a /dev/a none veracrypt-pim=9",
            ("a", "/dev/a", None, {"tcrypt": True, "veracrypt-pim": 9}),
        ),
        (
            "a /dev/a /word tcrypt-keyfile=/1,tcrypt-keyfile=2:LABEL=k",
            ("a", "/dev/a", "/word", {"tcrypt": True, "tcrypt-keyfile": ["/1", "2:LABEL=k"]}),
        ),
        (
            "a /dev/a /1 tcrypt,tcrypt-keyfile=/1",
            ("a", "/dev/a", None, {"tcrypt": True, "tcrypt-keyfile": ["/1"]}),
        ),
        ("a /dev/a none headless", ("a", "/dev/a", None, {"headless": True})),
        ("a /dev/a none headless=true", ("a", "/dev/a", None, {"headless": True})),
        ("a /dev/a none headless=no", ("a", "/dev/a", None, {})),
        ("a /dev/a none swap", ("a", "/dev/a", None, {"swap": True})),
        (
            r"a /dev/a none plain,cipher=xchacha12\,aes-adiantum-plain64",
            ("a", "/dev/a", None, {"plain": True, "cipher": "xchacha12,aes-adiantum-plain64"}),
        ),
    ],
)
def test_fields(check, line, entry):
    assert check(line) == ([entry], "")


BY_ID = "/dev/disk/by-id/usb-Stick-0:0-part1"


@pytest.mark.parametrize(
    ("text", "file", "device"),
    [
        ("/k:LABEL=stick", "/k", "LABEL=stick"),
        ('keys/k:LABEL="a: b"', "keys/k", "LABEL=a: b"),
        ("/k:/dev/sdb1", "/k", "/dev/sdb1"),
        ("/k:UUID=1a2b-3c4d", "/k", "UUID=1A2B-3C4D"),
        (f"/k:UUID={UUID.upper()}", "/k", f"UUID={UUID}"),
        ("/k:PARTUUID=0C9A7E11-02", "/k", "PARTUUID=0c9a7e11-02"),
        (f"/12:30/k:{BY_ID}", "/12:30/k", BY_ID),
        (BY_ID, BY_ID, None),
        ("/etc/a:b", "/etc/a:b", None),
    ],
)
def test_a_file_on_a_device(cli, text, file, device):
    line = f"a /dev/a {text} header={text}".encode()
    printed = cli("check-tab", "/dev/stdin", stdin=line)
    assert printed.err == ""
    (row,) = json.loads(cli("check-tab", "--json", "/dev/stdin", stdin=printed.raw).out)
    assert (row["key_file"], row["key_device"]) == (file, device)
    assert (row["options"]["header"], row["header_device"]) == (file, device)


CANNOT_OPEN = {
    "/dev/a none key-slot=64": "the most is 63",
    "/dev/a none luks,key-slot=32": "only the slots 0 to 31",
    "/dev/a /k keyfile-size=999999999": "too large",
    "/dev/a /k key-command=/bin/token": "does not go with a key file",
    "/dev/a none luks,tpm2-device=auto,fido2-device=auto": "give only one of tpm2-device",
    "/dev/a none tpm2-device=auto,pkcs11-uri=auto": "give only one of tpm2-device",
    "/dev/a none fido2-device=hidraw0": "auto or a path",
    "/dev/a none tpm2-signature=signed.json": "not an absolute path",
    "/dev/a none plain,headless": "which headless forbids",
    "/dev/a /k tcrypt,headless": "which headless forbids",
    "/dev/a /dev/urandom swap,lock-on-sleep": "is swap, which lock-on-sleep",
    "/dev/a none luks,factor-file=/f": "no second factor",
    "/dev/a /k tcrypt,keyfile-offset=1": "do not apply to tcrypt",
    "/dev/a none tcrypt,veracrypt-pim=9999999": "too large",
    "/dev/a none plain,size=12": "multiple of 8",
    "/dev/a none plain,cipher=aes-xts-plain64,size=128": "no key of 128 bits",
    "/dev/a none plain,cipher=aes-cbc-lmk": "not supported",
    "/dev/a none plain,cipher=eas-cbc-plain": "check its spelling",
    "/dev/a none plain,cipher=aes-cbc-essiv": "not a cipher string",
    "/dev/a none plain,hash=sha257": "sha257",
    "/dev/a none plain,sector-size=520": "512|1024|2048|4096",
    "/dev/a none plain,sector-size=4096,skip=1": "whole sectors",
    "/dev/a none plain,offset=99999999999999999": "too large",
    "/dev/a /dev/null plain": "holds no key",
    "/dev/a /dev/urandom swap,cipher=eas": "cannot swap with eas",
    "/dev/a /dev/urandom swap,size=512": "key size",
    "/dev/a none luks,keyscript=decrypt_keyctl": "keyscript is not supported",
    "/dev/a none tcrypt,tcrypt-system": "tcrypt-system is not supported",
    "/dev/a none loopaes": "loopaes is not supported",
    "/dev/a /k loopaes": "loopaes is not supported",
    "/dev/a /k plain,tmp=ext4": "tmp is not supported",
    "/dev/a none luks,tpm2-device=/dev/tpmrm0": "tpm2-device takes only auto",
    "/dev/a :LABEL=stick": "names no file",
    "/dev/a /k:LABEL=": "needs a value",
    "/dev/a none header=/h:UUID=stick": "is no UUID",
    "/dev/a none tcrypt-keyfile=k": "not an absolute path",
    "/dev/a none " + "tcrypt-keyfile=/k," * 33: "32 times at most",
    "/dev/a none header=/dev/null": "not /dev/null",
    "/dev/mapper/NAME": "own cleartext",
    "/dev/a /k:/dev/mapper/NAME": "own cleartext",
    f"/dev/{'-' * 70}": "too long for systemd",
    f"/dev/a /k:/dev/{'-' * 70}": "too long for systemd",
}
CAN_OPEN = (
    "/dev/a none key-slot=63",
    "/dev/a none tpm2-device=/dev/tpmrm0,fido2-device=auto,tpm2-signature=/s,token-timeout=1min",
    "/dev/a /k plain,headless,lock-on-sleep",
    "/dev/a none luks,key-slot=31",
    "/dev/a none plain,cipher=aes-xts-plain64,size=512,hash=sha512,sector-size=4096,skip=8",
    "/dev/a none plain,cipher=twofish-cbc-plain,hash=ripemd160:20,offset=1",
    "/dev/a /k plain,cipher=capi:cbc(aes)-plain64,hash=plain",
    "/dev/a /dev/urandom swap,cipher=serpent-xts-plain64",
    "/dev/a /dev/null tcrypt-hidden,tcrypt-keyfile=/k,veracrypt-pim=485",
)


def test_only_lines_that_can_open_are_approved(check):
    lines = enumerate((*CANNOT_OPEN, *CAN_OPEN), 1)
    table = "".join(f"NAME {line}\n".replace("NAME", f"n{number}") for number, line in lines)
    entries, messages = check(table, code=1)
    assert [int(entry[0][1:]) - len(CANNOT_OPEN) - 1 for entry in entries] == [
        *range(len(CAN_OPEN))
    ]
    said = dict(re.findall(r"(?m)^bcryptsetup: tab:(\d+): (.*)", messages))
    assert len(said) == len(messages.splitlines()) == len(CANNOT_OPEN)
    for number, cause in enumerate(CANNOT_OPEN.values(), 1):
        assert cause in said[str(number)]
    for alone in ("a /dev/a none loopaes", "a /dev/a none key-slot=64", f"{'+' * 100} /dev/a"):
        assert check(alone, code=1)[0] == []
    ring = "a /dev/mapper/c\nb /dev/mapper/a\nc /dev/mapper/b\n"
    assert "tab:3: /dev/mapper/b is, or lies in" in check(ring, code=1)[1]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"lonely", "the device is missing"),
        (b"a/b /dev/a", "cannot name a volume"),
        (b"first /dev/a", "taken by line 1"),
        (b"a sda1", "not an absolute path, UUID="),
        (b"a /dev/../a", "write the path plainly"),
        (b"a UUID=", "is no UUID"),
        ("a UUID=“5d1f”".encode(), "is no UUID"),
        (b'a UUID="5d1f none', "quote is not closed"),
        (b"a /dev/a luks", "write none to be asked"),
        (b"a /dev/a /dev/urandom tmp", "needs the option swap"),
        (b"a /dev/a none luks, discard", "too many fields"),
        (b"a /dev/a none luks,plain", "only one of"),
        (b"a /dev/a none plain,offset=1M", "offset takes a whole number"),
        (b"a /dev/a /key plain,hash=sha256", "could give a wrong key"),
        (b"a /dev/a none readonly=yes", "readonly takes no value"),
        (b"a /dev/a none header=", "header needs a value"),
        (b"a /dev/a none header=/a,header=/b", "given twice"),
        (rb"a /dev/a /key\012ExecStart=/bin/evil", "control character"),
        (b"a /dev/\xe9", "not UTF-8"),
        (b"a /dev/a\0 none readonly", "NUL"),
        pytest.param(b"a /" + b"x" * 5000, "longer than", id="long"),
    ],
)
def test_a_bad_line_is_named_and_the_others_stay(check, line, cause):
    entries, messages = check(b"first /dev/x\r\n\r\n" + line + b"\r\nlast /dev/y\r\n", code=1)
    assert [entry[0] for entry in entries] == ["first", "last"]
    assert re.fullmatch(
        rf"bcryptsetup: tab:3: .*{re.escape(cause)}.*\(line skipped\)", messages.splitlines()[-1]
    )


@pytest.mark.parametrize(
    ("options", "kept", "cause"),
    [
        ("discard,sparkle=1", {"discard": True}, 'unknown option "sparkle"'),
        ("tries=many", {}, "tries takes a whole number"),
        ("headless=maybe", {}, "headless takes yes or no"),
        ("token-timeout=0", {}, "ignored unless it sets a limit"),
        ("luks,token-timeout=9", {"luks": True}, "ignored for LUKS"),
        ("luks,cipher=aes", {"luks": True}, "cipher is ignored"),
        ("luks,tcrypt-hidden", {"luks": True}, "tcrypt-hidden is ignored"),
        ("luks,tcrypt-keyfile=/k", {"luks": True}, "tcrypt-keyfile is ignored"),
        ("keyfile-timeout=9", {}, "ignored unless the key is on a device"),
        ("keyfile-size=9", {}, "ignored without a key file"),
        ("header=/h:/srv/stick.img", {"header": "/h:/srv/stick.img"}, "taken as one path"),
        ("luks,swap", {"luks": True}, "never formatted"),
    ],
)
def test_a_doubtful_option_warns(check, options, kept, cause):
    entries, messages = check(f"a /dev/a none {options}")
    assert entries == [("a", "/dev/a", None, kept)]
    assert re.fullmatch(rf".*warning: tab:1: .*{cause}.*\n", messages)


def test_files_that_are_no_table(check, cli, tmp_path):
    assert "save it as UTF-8" in check(SAMPLE.encode("utf-16"), code=1)[1]
    assert "is it the right file" in cli("check-tab", "/dev/zero", code=1).err
    assert "cannot read" in cli("check-tab", tmp_path, code=1).err
    assert "cannot read" in cli("check-tab", tmp_path / "absent", code=1).err
    assert cli("check-tab", env={"BCRYPTTAB": tmp_path / "absent"}).out == ""


def test_the_man_page_has_every_option_and_a_good_example(check):
    page = (ROOT / "system/manual/bcrypttab.5.in").read_text().replace("\\-", "-")
    source = (ROOT / "userspace/bcryptsetup/lib/boot/tab_options.c").read_text()
    names = re.findall(r'(?:\] = \{\s*|\.alias = )"([^"]+)"', source)
    assert len(names) > 30
    assert [name for name in names if not re.search(rf'(?m)^\.B.*[ "]{name}([= ]|$)', page)] == []
    entries, messages = check(re.search(r"(?s)\.EX\n(.*)\.EE", page)[1])
    assert (len(entries), messages) == (5, "")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("root /dev/a none discard, tries=5", "has no good line for root"),
        ("root /dev/a none factor-file=/factor", "without its key file"),
        ("root /dev/a /key plain", "without its key file"),
        ("root /dev/a none tcrypt-keyfile=/key", "without its key file"),
        ("root /dev/a /key headless", "without its key file"),
        ("root /file", "a volume in a file"),
    ],
)
def test_no_initramfs_is_made_that_cannot_open_the_root(plan, line, cause):
    assert re.search(f"(?m)^E: .*{cause}", plan(line, "/dev/mapper/root", code=1).err)
    assert plan(line, "--", "/dev/mapper/root").out == ""


def test_what_goes_into_the_initramfs(plan):
    result = plan(
        r"""
        root  LABEL="a b"  /root.key  keyfile-size=9,header=/my\040header
        usr   /dev/b  /usr.key  initramfs,initramfs-key
        token /dev/c  none  initramfs,key-command=/bin/token
        raw   /dev/d  /dev/key  initramfs,keyfile-size=9
        stick /dev/h  k:LABEL=KEYS  initramfs,initramfs-key,header=/h:/dev/i
        later /dev/e
        swap  /dev/f  /dev/urandom  swap
        file  /file   none  initramfs
        plain /dev/g  /plain.key  plain,initramfs
        """,
        *("/dev/mapper/root", "--", "/dev/mapper/swap", ""),
    )
    assert result.out.splitlines() == [
        r"line root LABEL=a\040b none header=/my\040header",
        r"vital root LABEL=a\040b none header=/my\040header",
        r"volume root /dev/disk/by-label/a\x20b",
        "file /my header",
        "line usr /dev/b /usr.key initramfs,initramfs-key",
        "volume usr /dev/b",
        "file /usr.key",
        "line token /dev/c none key-command=/bin/token,initramfs",
        "volume token /dev/c",
        "program /bin/token",
        "line raw /dev/d /dev/key keyfile-size=9,initramfs",
        "volume raw /dev/d",
        "node raw /dev/key",
        "line stick /dev/h k:LABEL=KEYS header=/h:/dev/i,initramfs,initramfs-key",
        "volume stick /dev/h",
        "node stick /dev/disk/by-label/KEYS",
        "mount /dev/disk/by-label/KEYS",
        "node stick /dev/i",
        "mount /dev/i",
    ]
    assert re.findall(r"(?m)^W: bcryptsetup: (\w+):", result.err) == ["root", "file", "plain"]
