# SPDX-License-Identifier: GPL-2.0-or-later
"""Each conversion is recorded once, and then resumed from every state that a cut could leave."""

import itertools
import sys

import pytest

from guests.shell import run
from tests.convert import cuts
from tests.convert.support import CBC, XTS, Subject, cleartext
from tests.spec.support import READER
from tests.volume.support import FAST, MIB

FORMS = [("-c", cipher, "--sector-size", size) for size in (512, 4096) for cipher in (CBC, XTS)]


def encrypt(subject, form):
    return ["encrypt", *FAST, *form]


def reencrypt(subject, form):
    """To the other mode and the other sector size, with a key that is carried over."""
    subject.encrypt(*FORMS[3 - FORMS.index(form)]).add("two")
    return ["reencrypt", *form]


def rekey(subject, form):
    subject.encrypt(*form)
    return ["reencrypt"]


def decrypt(subject, form):
    subject.encrypt(*form)
    return ["decrypt"]


def from_luks(subject, form):
    subject.make_luks(*form)
    return ["convert", "--to", "bcrypt", *FAST]


def to_luks(subject, form):
    subject.encrypt(*form)
    return ["convert", "--to", "luks2", *FAST]


# How each is set up, whether its header is detached, and the form that it has in CI.
JOBS = {
    "encrypt": (encrypt, False, 2),
    "encrypt --header": (encrypt, True, 3),
    "reencrypt": (reencrypt, False, 2),
    "reencrypt --header": (rekey, True, 1),
    "rekey": (rekey, False, None),
    "decrypt": (decrypt, False, 3),
    "decrypt --header": (decrypt, True, 2),
    "from luks": (from_luks, False, 1),
    "to luks": (to_luks, False, 0),
}
CASES = [
    *(pytest.param(job, JOBS[job][2], False) for job in JOBS if JOBS[job][2] is not None),
    *(pytest.param(job, n, True, marks=pytest.mark.slow) for job in JOBS for n in range(4)),
]


def files_of(subject):
    return [path for path in (subject.path, subject.header) if path]


def crashes(subject, command, thorough, seed=0):
    """Run the command, then leave the files in each state in turn."""
    files, log = files_of(subject), subject.path.with_name(f"log{seed}")
    start = [path.read_bytes() if path.exists() else b"" for path in files]
    log.write_bytes(b"")
    subject(*command, "-q", env=subject.trap(log=log, header=subject.header or ""))
    end = [path.read_bytes() for path in files]
    for name, images in cuts.states(start, log.read_bytes(), thorough, seed):
        assert name != "the end" or images == end, "a write went unrecorded"
        for path, image in zip(files, images, strict=True):
            path.write_bytes(image)
        yield name


def is_plain(subject):
    return subject.path.read_bytes().startswith(subject.clear)


def check_readable(subject, name):
    """Before its first header and after its last, the file itself is the cleartext."""
    result = subject("export", "-", code=None)
    assert result.raw.startswith(subject.clear) or (result.code and is_plain(subject)), name


def resume(subject, command, name):
    result = subject(*command, "-q", code=None)
    if command[0] == "decrypt":
        assert subject.path.read_bytes() == subject.clear, (name, result.err)
        assert result.code == 0 or subject("export", "-", code=4), name
        return
    assert result.code == 0, (name, result.err)
    assert subject.export() == subject.clear, name
    report = subject.json("dump")
    assert "conversion" not in report, name
    assert report["type"] == ("luks2" if "luks2" in command else "bcrypt"), name


@pytest.mark.parametrize(("job", "form", "thorough"), CASES)
def test_every_cut_resumes_to_the_same_cleartext(quick_cli, memory, job, form, thorough):
    prepare, detached, _ = JOBS[job]
    subject = Subject(quick_cli, memory, cleartext(4 * MIB + 12288), detached)
    command, count = prepare(subject, FORMS[form]), 0
    for count, name in enumerate(crashes(subject, command, thorough), 1):
        check_readable(subject, name)
        resume(subject, command, name)
        for backup in memory.glob("data.*"):
            backup.unlink()
        if prepare is reencrypt and count % 8 == 0:
            assert subject.slot_of("two") == 1, name
    assert count > 15


def zone_in_progress(subject, command, seed):
    """Leave it cut in the middle of a write of data, with its pieces scattered."""
    for name in crashes(subject, command, thorough=True, seed=seed):
        offset = int(name.split()[3].strip(",")) if name != "the end" else 0
        if "way 2" in name and offset == subject.zone:
            return
    pytest.fail("no such write")


@pytest.mark.parametrize(
    "job", [pytest.param("reencrypt"), pytest.param("decrypt --header", marks=pytest.mark.slow)]
)
def test_a_cut_while_resuming_is_survived_too(quick_cli, memory, job):
    prepare, detached, form = JOBS[job]
    subject = Subject(quick_cli, memory, cleartext(2 * MIB), detached)
    command = prepare(subject, FORMS[form])
    subject.zone = MIB if detached else 2 * MIB
    zone_in_progress(subject, command, seed=1)
    for name in itertools.islice(crashes(subject, command, thorough=False, seed=2), 20):
        check_readable(subject, name)
        resume(subject, command, name)


@pytest.mark.parametrize("job", ["encrypt --header", "reencrypt", "decrypt"])
def test_both_readers_work_out_a_torn_zone_and_write_nothing(cli, memory, job):
    prepare, detached, form = JOBS[job]
    subject = Subject(cli, memory, cleartext(2 * MIB + 8192), detached)
    command = prepare(subject, FORMS[form])
    subject.zone = 2 * MIB if job == "reencrypt" else 0
    for name in crashes(subject, command, thorough=False, seed=3):
        report = subject("dump", "--json", code=None)
        if '"conversion"' in report.out and name.split()[3] == f"{subject.zone},":
            before = subject.digest()
            assert subject.export() == subject.clear, name
            reader = run(sys.executable, READER, *subject.command("export", "-"), stdin=b"one\n")
            assert reader.raw == subject.clear and subject.digest() == before, name
            subject.seen = True
    assert subject.seen


def test_a_head_that_is_changed_before_it_is_covered_is_kept(quick_cli, memory):
    """The file system can still be mounted then, as by the next boot."""
    subject, count = Subject(quick_cli, memory), 0
    command, original = encrypt(subject, FORMS[0]), subject.clear
    subject.clear = b"changed" + original[7:]
    for name in crashes(subject, command, thorough=False):
        if not subject.path.read_bytes().startswith(original):
            break
        subject.write(0, b"changed")
        resume(subject, command, name)
        count += 1
    assert count > 6


@pytest.mark.slow
def test_zones_that_follow_each_other_without_a_pause(quick_cli, memory):
    """Only a stride of more than 16 MiB has a record that closes one zone and opens the next."""
    subject = Subject(quick_cli, memory, cleartext(56 * MIB))
    command = rekey(subject, FORMS[2])
    for name in crashes(subject, command, thorough=False):
        resume(subject, command, name)
