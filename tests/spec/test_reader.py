# SPDX-License-Identifier: GPL-2.0-or-later
"""The Python reader as a program: its input, its guards and its limits."""

import ast
import fcntl
import json
import os
import pty
import resource
import select
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest

from tests.spec.support import (
    MIB,
    READER,
    VECTORS,
    Unpacked,
    bcrypt_reader,
    change_headers,
    set_bytes,
    sha256,
    write,
)

PASSPHRASE = b"correct horse"
CLEARTEXT = VECTORS["passphrase"]["cleartext_sha256"]


@pytest.fixture
def files(tmp_path):
    return Unpacked("passphrase", tmp_path)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def source(tmp_path):
    return write(tmp_path / "source", b"new data" * 128)


def converse(args, *exchanges):
    """Run the reader on a terminal, answering each prompt. Gives its status and all it showed."""
    master, slave = pty.openpty()
    command = ["setsid", "--ctty", "--wait", sys.executable, READER, *args]
    child = subprocess.Popen(command, stdin=slave, stdout=slave, stderr=slave)
    os.close(slave)
    shown, seen = b"", 0

    def more():
        assert select.select([master], [], [], 60)[0], shown
        try:
            return os.read(master, 4096)
        except OSError:
            return b""

    try:
        for prompt, answer in exchanges:
            while prompt not in shown[seen:]:
                shown += (text := more())
                assert text, shown
            seen = len(shown)
            os.write(master, answer + b"\n")
        while text := more():
            shown += text
        return child.wait(60), shown
    finally:
        os.close(master)


def test_the_prompt_hides_the_passphrase_and_asks_again(files, out):
    answers = [(b"Passphrase", b"a wrong one"), (b"Passphrase", PASSPHRASE)]
    code, shown = converse(["export", files.device, out], *answers)
    assert (code, sha256(out)) == (0, CLEARTEXT)
    assert b"(wrong-secret)" in shown and b"wrong one" not in shown and PASSPHRASE not in shown


@pytest.mark.parametrize(("answer", "code"), [(b"YES", 0), (b"yes", 1)])
def test_import_asks_for_yes(files, source, answer, code):
    before = sha256(files.device)
    status, _ = converse(["import", source, files.device, *files.secret], (b"YES", answer))
    assert (status, sha256(files.device) == before) == (code, code != 0)


def test_secrets_on_a_pipe(reader_process, files, tmp_path):
    expected = reader_process("export", files.device, "-", *files.secret).raw
    assert len(expected) == 1024
    line = PASSPHRASE + b"\r\nthe next line"
    assert reader_process("export", files.device, "-", stdin=line).raw == expected
    window = ["-d", "-", "--keyfile-offset", 3, "--keyfile-size", len(PASSPHRASE)]
    assert reader_process("export", files.device, "-", *window, stdin=b"abc" + line).raw == expected
    for bad in (b"", b"\n", b"x" * 4097 + b"\n"):
        assert "4096" in reader_process("export", files.device, "-", stdin=bad, code=1).err

    device, shares = Unpacked("shares-1-2-3", tmp_path).device, VECTORS["shares-1-2-3"]["shares"]
    assert reader_process("export", device, "-", stdin="\n".join(shares).encode()).raw == expected
    two = "\n".join(shares[:2]).encode()
    assert "too-few-shares" in reader_process("export", device, "-", stdin=two, code=2).err
    assert "mistyped-share" in reader_process("export", device, "-", stdin=two[1:], code=2).err


def test_import_from_a_pipe(reader_process, files):
    old = reader_process("export", files.device, "-", *files.secret).raw
    args = ["import", "-", files.device, *files.secret]
    assert "-q" in reader_process(*args, stdin=b"YES\n", code=1).err
    assert "--key-file" in reader_process(*args[:3], "-q", stdin=PASSPHRASE + b"\n", code=1).err
    assert "only once" in reader_process(*args[:3], "-q", "-d", "-", stdin=PASSPHRASE, code=1).err

    reader_process(*args, "-q", stdin=b"x" * 600)
    assert reader_process("export", files.device, "-", *files.secret).raw == b"x" * 600 + old[600:]

    assert "first 1024 bytes" in reader_process(*args, "-q", stdin=b"y" * 1025, code=1).err
    assert reader_process("export", files.device, "-", *files.secret).raw == b"y" * 1024
    assert not any(files.device.read_bytes()[2 * MIB + 1024 : 3 * MIB])


def test_import_waits_for_a_pipe_that_does_not_block(reader_process, files):
    data = os.urandom(1024)
    output, feed = os.pipe()
    os.set_blocking(output, False)
    command = [sys.executable, READER, "import", "-", files.device, *files.secret, "-q"]
    with subprocess.Popen(command, stdin=output) as child:
        for piece in bcrypt_reader.pieces(data, 300):
            os.write(feed, piece)
            while select.select([output], [], [], 0)[0] and child.poll() is None:
                time.sleep(0.01)
            time.sleep(0.05)
        os.close(feed)
    os.close(output)
    assert child.returncode == 0
    assert reader_process("export", files.device, "-", *files.secret).raw == data


def test_a_redirected_volume_is_never_its_own_target(files):
    before = sha256(files.device)
    with files.device.open("r+b") as file:
        for args, stream in (
            (["export", file.name, "-"], "stdout"),
            (["import", "-", file.name], "stdin"),
        ):
            command = [sys.executable, READER, *args, *files.secret, "-q"]
            done = subprocess.run(command, stderr=subprocess.PIPE, **{stream: file})
            assert done.returncode == 1 and b"this is the volume" in done.stderr
    assert sha256(files.device) == before


def test_import_into_an_adopted_volume_needs_force(reader, tmp_path, source):
    files = Unpacked("adopted", tmp_path)
    args, before = ["import", source, *files.volume, *files.secret, "-q"], sha256(files.device)
    assert "another system's" in reader(*args, code=5).err and sha256(files.device) == before
    reader(*args, "--force")


def test_both_refuse_to_write_over_any_valid_band(cli, reader, tmp_path, source):
    """The volume named first on the data device has no band there, but an earlier one has."""
    header, key = tmp_path / "header", ["-d", source]
    made = [*key, "-q", "--force", "--sparse", "--pbkdf-force-iterations", 1000]
    device, earlier = tmp_path / "device", tmp_path / "earlier"
    cli("format", device, "--header", header, "--offset", "7M", "--size", "2M", *made)
    for path, size in ((earlier, "5M"), (tmp_path / "later", "1M")):
        cli("format", path, "--size", size, *made)
        set_bytes(device, 0, path.read_bytes())
    for program in (cli, reader):
        refused = program("import", source, device, "--header", header, *key, "-q", code=5)
        assert "has a band where" in refused.err


@pytest.mark.parametrize(
    "form", ["\ufeff# ours\r\n\u00a0\r\n{}\r\n{}\r\n-----\r\n{}\r\n", "{}\r{}\r{}", None]
)
def test_both_read_the_same_share_files(cli, reader, tmp_path, form):
    device, shares = Unpacked("shares-1-2-3", tmp_path).device, VECTORS["shares-1-2-3"]["shares"]
    texts = [form.format(*shares)] if form else [share.replace("-", "\n") for share in shares]
    files = [write(tmp_path / f"file{i}", text.encode()) for i, text in enumerate(texts)]
    for program in (cli, reader):
        program("dump", device, "--dump-volume-key", *(f"--share-file={file}" for file in files))


def test_import_of_too_large_a_file_writes_nothing(reader, files, tmp_path):
    before, source = sha256(files.device), write(tmp_path / "large", bytes(1025))
    assert "1025" in reader("import", source, files.device, *files.secret, "-q", code=1).err
    assert sha256(files.device) == before


def test_export_overwrites_only_by_force(reader, files, out):
    reader("export", files.device, out, *files.secret)
    assert out.stat().st_mode & 0o777 == 0o600
    write(out, bytes(5000)).chmod(0o644)
    assert "--force" in reader("export", files.device, out, *files.secret, code=5).err
    reader("export", files.device, out, "-d", out, "--force", code=1)
    reader("export", files.device, out, "-d", READER, "--force", code=2)
    assert out.read_bytes() == bytes(5000)
    reader("export", files.device, out, *files.secret, "--force")
    assert (sha256(out), out.stat().st_mode & 0o777) == (CLEARTEXT, 0o600)


def test_a_volume_is_never_its_own_target(reader, tmp_path, out):
    files = Unpacked("backup", tmp_path)
    for own in (files.device, files.header):
        before = sha256(own)
        os.link(own, out)
        reader("export", *files.volume, out, *files.secret, "--force", code=1)
        refused = reader("import", out, own, "--header", files.header, *files.secret, "-q", code=1)
        assert "itself" in refused.err and sha256(own) == before
        out.unlink()
    args = [files.header, "--header", files.header, *files.secret, "-q", "--force"]
    assert "wrong-kind" in reader("import", files.secret[1], *args, code=4).err


def test_a_full_disk_says_how_far_it_got(files, out):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (600, 600))

    command = [sys.executable, READER, "export", files.device, out, *files.secret]
    done = subprocess.run(command, preexec_fn=limit, capture_output=True, text=True)
    assert done.returncode == 1 and "after 0 bytes; the copy is incomplete" in done.stderr


def wipe_band_0(files):
    set_bytes(files.device, 0, bytes(4096))


def become_another_volume(files):
    change_headers(files.device, lambda header: header.__setitem__(112, header[112] ^ 1))


def become_a_volume(files):
    write(files.device, Unpacked("passphrase", files.device.parent).device.read_bytes())


@pytest.mark.parametrize(
    ("name", "accident"),
    [
        ("passphrase", wipe_band_0),
        ("backup", wipe_band_0),
        ("backup", become_another_volume),
        ("backup", lambda files: write(files.device, bytes(5 * MIB))),
        ("backup", lambda files: change_headers(files.device, lambda h: h.__setitem__(160, 65))),
        ("detached", become_a_volume),
        ("detached", lambda files: set_bytes(files.device, 0, b"LUKS\xba\xbe".ljust(512, b"\0"))),
    ],
)
def test_import_into_what_may_be_reused_needs_force(reader, tmp_path, source, out, name, accident):
    files = Unpacked(name, tmp_path)
    args = ["import", source, *files.volume, *files.secret, "-q"]
    reader(*args)
    accident(files)
    before = sha256(files.device)
    assert "--force" in reader(*args, code=5).err
    assert sha256(files.device) == before
    reader(*args, "--force")
    reader("export", *files.volume, out, *files.secret)
    assert sha256(out) == sha256(source)


def test_force_reads_a_partly_erased_volume(reader, tmp_path, out):
    files = Unpacked("erase-cut-short", tmp_path)
    assert "older band" in reader("export", files.device, out, *files.secret, "--force").err
    assert sha256(out) == CLEARTEXT


def test_import_respects_the_lock_on_data_in_use(reader_process, files, source):
    args = ["import", source, files.device, *files.secret, "-q", "--force"]
    with files.device.open("rb") as file:
        fcntl.lockf(file, fcntl.LOCK_SH, 1, 1)
        assert "in use" in reader_process(*args, code=5).err
    reader_process(*args)


def test_block_devices_and_mapped_files(native, source):
    files = Unpacked("passphrase", native.shared)
    write(native.shared / "source", source.read_bytes())
    run = f"{sys.executable} {READER}"
    status = native.run(f"""
        cp {files.device} {files.secret[1]} {native.shared}/source .
        try() {{ {run} "$@" -d key -q --force && echo 0 || echo $?; }}
        loop=$(losetup -f --show device)
        try import source device
        try import source $loop
        dmsetup create held --table "0 8 linear $loop 0"
        try import source $loop
        try export {files.device} $loop
        try export $loop out
        dmsetup remove held
        {run} export $loop - -d key | cmp - source""")
    assert status.out.split() == ["5", "0", "5", "5", "5"]


def test_bad_input(reader, files, tmp_path, out):
    os.mkfifo(tmp_path / "fifo")
    for device in (tmp_path / "missing", tmp_path, tmp_path / "fifo", "/dev/zero", "/dev/null"):
        assert str(device) in reader("dump", device, code=4).err
    for key in (tmp_path / "missing", tmp_path, "/dev/zero", "/dev/null"):
        assert str(key) in reader("export", files.device, out, "-d", key, code=1).err
    for program in ("false", "true", "yes", tmp_path / "missing"):
        refused = reader("export", files.device, out, "--key-command", program, code=1)
        assert str(program) in refused.err
    reader("export", files.device, out, *files.secret, "--keyfile-size", 99, code=1)
    for usage in ([], ["export", files.device], ["dump", files.device, "--tries", "-1"]):
        assert "--help" in reader(*usage, code=1).err
    assert not out.exists()


def test_dump_escapes_the_label_and_hides_the_key(reader, tmp_path):
    device = Unpacked("label-with-controls", tmp_path).device
    assert '\\x1b[2J\\n"\\\\x9b\\u202e\u00e9\n' in reader("dump", device).out
    report = json.loads(reader("dump", device, "--json").out)
    assert report["label"] == '\x1b[2J\n"\\\u009b\u202e\u00e9' and "volume_key" not in report


def test_bad_sectors_cost_only_what_they_hold(reader, files, out, monkeypatch):
    """Each band has a bad sector, and the device takes whole blocks and does not tell its size."""

    class Disk(bcrypt_reader.io.FileIO):
        def seek(self, offset, whence=0):
            return 0 if whence == os.SEEK_END else super().seek(offset)

        def read(self, size):
            in_data = self.tell() == 2 * MIB  # the vector's sectors are smaller than a block
            if size % 4096 and not in_data:
                raise OSError(22, "Invalid argument")
            if self.tell() % MIB <= 12288 < self.tell() % MIB + size:
                raise OSError(5, "Input/output error")
            return super().read(size)

    set_bytes(files.device, 0, bytes(2 * MIB))
    monkeypatch.setattr(bcrypt_reader, "io", SimpleNamespace(FileIO=Disk))
    assert "damaged" in reader("export", files.device, out, *files.secret).err
    assert sha256(out) == CLEARTEXT


def test_without_argon2id_other_keys_still_work(reader, tmp_path, out, monkeypatch):
    monkeypatch.setitem(sys.modules, "cryptography.hazmat.primitives.kdf.argon2", None)
    monkeypatch.setitem(sys.modules, "argon2", None)
    files = Unpacked("last-profile", tmp_path)
    assert "pip install" in reader("export", files.device, out, *files.secret, code=1).err
    reader("export", files.device, out, "-d", write(tmp_path / "other", b"battery staple"))


def test_it_imports_nothing_that_windows_lacks(reader, files, source, monkeypatch):
    tree = ast.parse(READER.read_text(), feature_version=(3, 9))
    imported = {n.module for n in ast.walk(tree) if isinstance(n, ast.ImportFrom)}
    imported |= {a.name for n in ast.walk(tree) if isinstance(n, ast.Import) for a in n.names}
    unix = {"fcntl", "termios", "tty", "pty", "pwd", "grp", "resource", "posix", "select"}
    assert {name.split(".")[0] for name in imported} - (sys.stdlib_module_names - unix) == {
        "cryptography"
    }
    monkeypatch.setitem(sys.modules, "fcntl", None)
    for call in ("pread", "pwrite", "fchmod", "fdatasync", "getuid", "posix_fadvise", "statvfs"):
        monkeypatch.delattr(os, call)
    reader("import", source, files.device, *files.secret, "-q")
    reader("export", files.device, source, *files.secret, "--force")
    assert source.read_bytes() == b"new data" * 128
