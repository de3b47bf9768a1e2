# SPDX-License-Identifier: GPL-2.0-or-later
"""The commands that the guides show, run in order in a guest, and the links between the pages."""

import re
from pathlib import Path
from typing import NamedTuple

import pytest

from guests import build

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("format-spec/**/*.md")]

# The guides' devices are ramdisks, and their KDFs are cheap.
MACHINE = """
modprobe brd rd_nr=4 rd_size=98304
ln -sf ram0 /dev/sdb1; ln -sf ram1 /dev/sda3; ln -sf ram2 /dev/sda4; ln -sf ram3 /dev/sdb
"""
SHELL = """
sudo() { "$@"; }
bcryptsetup() {
    case "$*" in
    *argon2id*) ;;
    format*|prepare-stick*|add-key*|change-key*|adopt*|to-luks*|encrypt*|convert*)
        set -- "$@" --pbkdf-force-iterations 1000 ;;
    esac
    command bcryptsetup "$@"
}
"""
VOLUME = "echo correct horse | bcryptsetup format -q /dev/sdb1"


class Guide(NamedTuple):
    before: str
    after: str  # must hold once the guide has been followed
    user: bool = False


GUIDES = {
    "partition": Guide("", "bcryptsetup mount /dev/sdb1 /mnt; cmp /etc/os-release /mnt/os-release"),
    "container": Guide(
        "",
        "bcryptsetup mount second.img private; grep -q secret private/note;"
        "[ $(df -m --output=size private | tail -n 1) -gt 100 ]",
        user=True,
    ),
    "converting": Guide(
        "mkfs.ext4 -q -d /usr/share/doc/bash /dev/sdb1",
        "mount /dev/sdb1 /mnt; cmp /usr/share/doc/bash/copyright /mnt/copyright",
    ),
    "swap": Guide("mkswap /dev/sda3; swapon /dev/sda3", "[ $(grep -c mapper /proc/swaps) = 2 ]"),
    "locking": Guide(VOLUME, 'open=$(bcryptsetup list); [ -z "$open" ]'),
    "tokens": Guide(
        f"{VOLUME}; mkdir tpm;"
        f"(cd tpm; python3 {ROOT}/tests/foreign/tpm.py /dev/tpmrm0 >log 2>&1 &);"
        "until [ -e /dev/tpmrm0 ]; do sleep .1; done; trap 'rm /dev/tpmrm0' EXIT",
        "bcryptsetup status vault; bcryptsetup open --test-passphrase --token-only /dev/sdb1",
    ),
    "integrity": Guide("", "bcryptsetup dump /dev/sdb1 | grep hmac-sha256"),
    "usb": Guide(
        "mkfs.exfat /dev/sda3; mkdir stick; mount /dev/sda3 stick",
        "bcryptsetup mount stick/vault.img vault; grep -q secret vault/note.txt;"
        "test -s stick/open-volume.html",
    ),
    "cryptsetup": Guide(
        # It drops what is typed just after its prompt, so it gets a pipe.
        'cryptsetup() { command cryptsetup "$@" <<<"correct horse"; };'
        "cryptsetup luksFormat -q /dev/sdb1 --pbkdf pbkdf2 --pbkdf-force-iterations 1000;"
        "echo correct horse | bcryptsetup format -q /dev/sda3 --pbkdf-force-iterations 1000",
        "cryptsetup status vault; bcryptsetup check --header sdb1.header /dev/sdb1",
    ),
    "backends": Guide("", "bcryptsetup export plain.img out; grep -q hello out", user=True),
    "keys": Guide(VOLUME, "bcryptsetup list-keys -d disk.key /dev/sdb1 | grep backup-job"),
    "recovery": Guide(
        VOLUME, "bcryptsetup check /dev/sdb1; [ $(stat -c %s notes.img) = 20971520 ]"
    ),
    "security": Guide(
        "",
        "bcryptsetup open --header inner.header /dev/sdb1 inner; test -b /dev/sdb1;"
        "found=0; blkid -p /dev/sdb1 || found=$?; [ $found = 2 ]",
    ),
    "table": Guide("ln -sf ram0 /dev/sdX", "dmsetup status scratch | grep state=active"),
    "scripting": Guide("", "bcryptsetup open --test-passphrase -d disk.key /dev/sdb1"),
}
# These show commands that install, boot, measure or test, which have tests of their own.
TESTED_ELSEWHERE = {"accelerate", "boot", "install", "login"}
TESTED_ELSEWHERE |= {"contributing", "performance", "target"}


def commands(page):
    return "".join(re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE))


@pytest.mark.parametrize("name", GUIDES)
def test_a_guide_works_as_written(native, name):
    guide, shown = GUIDES[name], commands(ROOT / "docs" / f"{name}.md")
    assert shown
    if "prepare-stick" in shown:
        build.page()
    native.run(MACHINE)
    native.run(
        f"cat >guide.sh; python3 {Path(__file__).with_name('typist.py')} guide.sh",
        stdin="\n".join([SHELL, guide.before, shown, guide.after]).encode(),
        user=guide.user,
    )


def test_no_guide_goes_unrun():
    with_commands = {page.stem for page in ROOT.glob("docs/*.md") if commands(page)}
    assert with_commands - TESTED_ELSEWHERE == set(GUIDES)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
