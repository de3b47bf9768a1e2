# SPDX-License-Identifier: GPL-2.0-or-later
"""What holds for every token key: when it is tried, what goes with it, and how it is kept."""

import hashlib
import json
import re
import shlex
import shutil

import pytest

from guests import build
from tests.conftest import Cli
from tests.tokens.swtpm import Swtpm
from tests.tokens.tangd import Tangd
from tests.tokens.tpm_keys import PASSPHRASE, QUICK, one_line

MIB = 1 << 20
SECOND = b"battery staple\n"


def records(path):
    return [found.start() for found in re.finditer(b"bcrtoken", path.read_bytes())]


def overwrite(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def alter_record(path, offset, at, data):
    """With a checksum to match."""
    record = bytearray(path.read_bytes()[offset : offset + 3372])
    record[at : at + len(data)] = data
    end = 28 + int.from_bytes(record[26:28], "little")
    record[8:24] = hashlib.sha256(record[24:end]).digest()[:16]
    overwrite(path, offset, record)


def test_tokens_are_skipped_when_a_secret_is_supplied_or_only_tested(vault, tmp_path):
    vault.enrol()
    wrong = tmp_path / "wrong"
    wrong.write_text("wrong")
    assert "wrong passphrase" in vault.cli(*vault.export_arguments(), stdin=b"no\n", code=2).err
    assert "wrong passphrase" in vault.cli(*vault.export_arguments(), "-d", wrong, code=2).err
    device = ("--tpm2-device", vault.tpm.tcti)
    tested = vault.cli("open", "--test-passphrase", vault.path, *device, code=1)
    assert "--tpm2-device has no effect with --test-passphrase" in tested.err
    assert json.loads(vault.by_token("--json").out)["slot"] == 1
    one_line(vault.by_token("--token-type", "tang", code=2), "has no such token key")
    one_line(vault.cli(*vault.export_arguments(), "--token-type", "tang", code=2), "no such")
    one_line(vault.by_token("-d", wrong, code=1), "no token key that takes a key file")


def test_token_only_never_falls_back_to_a_passphrase(vault, terminal):
    one_line(vault.by_token(stdin=PASSPHRASE, code=2), "has no token key")
    vault.enrol()
    vault.tpm.extend(7)
    vault.by_token(stdin=PASSPHRASE, code=2)
    session = terminal(*vault.export_arguments(), "--token-only")
    session.expect("(pcrs-changed)")
    assert session.finish() == 2 and "Passphrase" not in session.seen
    session = terminal(*vault.export_arguments())
    session.answer("Passphrase for", "\4")
    assert session.finish() == 2


def test_a_key_with_a_passphrase_and_a_file_needs_all_three(vault, tmp_path, terminal):
    factor, other = tmp_path / "factor", tmp_path / "other"
    factor.write_text("one")
    other.write_text("two")
    vault.enrol("--with-passphrase", "--new-factor-file", factor, more=SECOND)
    assert vault.keys()[1]["needs"] == "tpm2 (PCRs 7) + passphrase + file"
    with_file = ("--factor-file", factor)
    vault.by_token(*with_file, stdin=SECOND)
    one_line(vault.by_token(stdin=SECOND, code=2), "needs a file too")
    one_line(vault.by_token(*with_file, code=2), "needs a passphrase too")
    one_line(vault.by_token(*with_file, stdin=PASSPHRASE, code=2), "wrong passphrase")
    one_line(vault.by_token("--factor-file", other, stdin=SECOND, code=2), "or factor file")
    alone = vault.cli("open", "--test-passphrase", vault.path, *with_file, stdin=SECOND, code=2)
    assert "needs a token as well" in alone.err

    session = terminal(*vault.export_arguments(), *with_file)
    for typed in "slip", "battery staple":
        session.answer("Passphrase of token key 1", typed)
    assert session.finish() == 0

    one_line(vault.enrol("--renew-slot", 1, more=SECOND, code=1), "needs a file too")
    vault.enrol("--renew-slot", 1, "--new-factor-file", factor, more=b"a new one\n")
    vault.by_token(*with_file, stdin=b"a new one\n")


def test_a_key_file_from_a_pipe_serves_the_token_key_and_then_the_others(vault, tmp_path):
    key = tmp_path / "key"
    key.write_bytes(bytes(range(64)))
    vault.enrol("--new-keyfile", key)
    assert not vault.cli(*vault.export_arguments(), "-d", "-", stdin=key.read_bytes()).err
    vault.cli(*vault.export_arguments(), "-d", "-", stdin=PASSPHRASE.strip())


def test_keys_are_managed_by_a_token_only_on_request(vault):
    vault.enrol()
    vault.cli("remove-key", vault.path, code=1)
    unlock = ("--unlock-tpm2-device", vault.tpm.tcti)
    vault.cli("add-key", vault.path, *unlock, *QUICK, stdin=SECOND)
    device = ("--token-only", "--tpm2-device", vault.tpm.tcti)
    one_line(vault.cli("change-key", vault.path, *device, stdin=SECOND, code=1), "--renew-slot 1")
    vault.cli("kill-slot", vault.path, 2, *device)
    refused = vault.cli("kill-slot", vault.path, 0, "-q", *device, code=5)
    one_line(refused, "only keys that need a token", "-q --force")
    vault.cli("remove-key", vault.path, *device)
    assert list(vault.keys()) == [0] and not records(vault.path)


def test_the_released_program_opens_by_a_passphrase_and_changes_no_key(vault):
    released = Cli(build.released())
    vault.enrol()
    released("open", "--test-passphrase", vault.path, stdin=PASSPHRASE)
    released("import", "-q", "--force", "-", vault.path, "-d", write_key(vault), stdin=b"\7" * MIB)
    assert released("add-key", vault.path, *QUICK, stdin=PASSPHRASE + SECOND, code=None).code
    vault.cli(*vault.export_arguments())
    assert vault.path.with_suffix(".out").read_bytes() == b"\7" * MIB
    vault.cli("kill-slot", vault.path, 1, stdin=PASSPHRASE)
    released("add-key", vault.path, *QUICK, stdin=PASSPHRASE + SECOND)


def write_key(vault):
    key = vault.path.with_suffix(".key")
    key.write_bytes(PASSPHRASE.strip())
    return key


def test_re_keying_carries_it_over_while_the_tpm_is_off(vault):
    vault.enrol("--tpm2-with-pin", more=b"2468\n")
    vault.cli("import", "-q", "--force", "-", vault.path, "-d", write_key(vault), stdin=b"\7" * MIB)
    vault.tpm.stop()
    for _ in range(2):
        noted = vault.cli("reencrypt", "-q", vault.path, stdin=PASSPHRASE).err
        assert "key slot 1 (token) is carried over" in noted
    vault.tpm.start()
    device = ("--token-only", "--tpm2-device", vault.tpm.tcti)
    vault.cli("reencrypt", "-q", vault.path, *device, stdin=b"2468\n")
    vault.cli(*vault.export_arguments(), "--token-only", stdin=b"2468\n")
    assert vault.path.with_suffix(".out").read_bytes() == b"\7" * MIB


def test_it_survives_other_keys_a_resize_a_backup_and_the_loss_of_three_bands(vault, tmp_path):
    vault.enrol()
    backup = ("--header-backup-file", tmp_path / "backup")
    vault.cli("add-key", vault.path, *QUICK, stdin=PASSPHRASE + SECOND)
    vault.cli("resize", vault.path, "--size", "3M", stdin=PASSPHRASE)
    vault.cli("header-backup", vault.path, *backup)
    vault.cli("kill-slot", vault.path, 1, stdin=PASSPHRASE)
    device = ("--token-only", "--tpm2-device", vault.tpm.tcti)
    vault.cli("header-restore", "-q", "--force", vault.path, *backup, *device)
    for band in 0, 1, 6:
        overwrite(vault.path, band * MIB, bytes(MIB))
    vault.cli("repair", vault.path, *device)
    assert len(records(vault.path)) == 4
    vault.cli("destroy", "-q", "--force", vault.path, *device)
    one_line(vault.by_token(code=4), "(destroyed)")


def test_a_sector_that_is_damaged_in_every_band_is_mended_by_its_own_token(vault):
    vault.enrol()
    for offset in records(vault.path):
        overwrite(vault.path, offset + 3000, b"the same damage")
    vault.cli("repair", vault.path, "--token-only", "--tpm2-device", vault.tpm.tcti)
    one_line(vault.by_token(), "key slot 1 opens it")


def test_an_altered_record_opens_nothing_and_is_never_renewed(vault):
    vault.enrol()
    storage_key_end = 28 + 1 + 8 + 32
    for offset in records(vault.path):
        alter_record(vault.path, offset, storage_key_end + 32 + 7, b"\0")  # the hint of PCR 7
        alter_record(vault.path, offset, 28, b"\x09")  # a passphrase too
    vault.by_token(stdin=SECOND, code=2)
    assert "damaged in every band" in vault.enrol("--renew-slot", 1, code=4).err
    assert "key slot 1 is lost" in vault.cli("repair", vault.path, stdin=PASSPHRASE).err
    assert list(vault.keys()) == [0]


def raise_sequence(path):
    """Of band 0, which a reader without a key then takes for the newest."""
    header = bytearray(path.read_bytes()[:12288])
    header[128] += 9
    header[16:48] = hashlib.sha256(header[48:]).digest()
    overwrite(path, 0, header)


def test_a_band_full_of_forged_records_does_not_crowd_out_the_true_one(vault):
    vault.enrol()
    record = vault.path.read_bytes()[records(vault.path)[0] :][:3372]
    for position in range(64):
        offset = 12288 + 4096 * position + 424
        overwrite(vault.path, offset, record)
        alter_record(vault.path, offset, 28 + 9, bytes([position]) * 32)
    raise_sequence(vault.path)
    assert "wrong-token" not in vault.by_token().err


def test_one_forged_band_that_the_tpm_opens_does_not_take_the_volume_over(vault):
    """A re-encrypted copy has the volume's ID, and keys that the volume does not know."""
    true = vault.path.read_bytes()
    vault.enrol()
    vault.cli("reencrypt", "-q", vault.path, stdin=PASSPHRASE)
    overwrite(vault.path, MIB, true[MIB:])
    one_line(vault.by_token(code=2), "may be forged")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--tpm2-pcrs 7", "--tpm2-pcrs needs --tpm2-device"),
        ("--with-passphrase", "a token key needs --tpm2-device"),
        ("--tpm2-device T --tpm2-pcrs 24", 'not "24"'),
        ("--tpm2-device T --tpm2-pcrs 7:sha1", "SHA-256 bank"),
        ("--tpm2-device T --tpm2-pcrs 15", "protects nothing alone"),
        ("--tpm2-device T --tpm2-with-pin=maybe", "takes yes or no"),
        ("--tpm2-device T --tpm2-public-key-pcrs 11", "needs --tpm2-public-key"),
        ("--tpm2-device T --tpm2-public-key V", "no public RSA key"),
        ("--tpm2-device T --fido2-with-client-pin=no", "needs --fido2-device"),
        ("--tpm2-device=list", "give auto"),
        ("--tpm2-device T --recovery-key", "no other way"),
        ("--tpm2-device T --new-key-command /bin/date", "does not apply to a token key"),
        ("--tpm2-device T --tpm2-with-pin", "needs a new PIN"),
        ("--tpm2-device T --renew-slot 0", "holds no token key"),
        ("--tpm2-device T --renew-slot 0 --tpm2-pcrs 0", "keeps the settings"),
    ],
)
def test_a_bad_enrolment_is_refused_in_one_line(vault, options, words):
    before = vault.path.read_bytes()
    args = [{"T": vault.tpm.tcti, "V": vault.path}.get(word, word) for word in options.split()]
    one_line(vault.cli("add-key", vault.path, *args, stdin=PASSPHRASE, code=1), words)
    assert vault.path.read_bytes() == before


def test_the_library_links_no_token_library_and_a_missing_one_is_named(tmp_path, tpm):
    for part in "bin/bcryptsetup", "lib/libbcryptsetup.so.1":
        linked = build.run("ldd", build.userspace().parent / part).out
        assert not re.search("tss2|fido2|jose|curl", linked)
    folder = shutil.copytree(build.userspace().parent / "lib", tmp_path / "lib", symlinks=True)
    cli, path = Cli(build.userspace() / "bcryptsetup"), tmp_path / "vault.img"
    moved = {"env": {"LD_LIBRARY_PATH": folder}}
    device = ("--tpm2-device", tpm.tcti)
    cli("format", path, "--size", "1M", *QUICK, stdin=PASSPHRASE)
    cli("add-key", path, *device, stdin=PASSPHRASE, **moved)

    program = folder / "bcryptsetup/token-tpm2"
    program.write_bytes(program.read_bytes().replace(b"libtss2-esys.so.0", b"libtss2-esys.so.9"))
    words = "needs the library libtss2-esys.so.9", "libtss2-esys-3.0.2-0"
    one_line(cli("add-key", path, *device, stdin=PASSPHRASE, code=1, **moved), *words)
    one_line(cli("export", path, tmp_path / "out", *device, code=2, **moved), *words)
    program.unlink()
    one_line(cli("export", path, tmp_path / "out", *device, code=2, **moved), "token-tpm2")
    cli("export", path, tmp_path / "out", stdin=PASSPHRASE, **moved)


def test_open_mount_and_resume_try_the_tpm_first(native):
    native.run(rf"""
        export TPM=/dev/tpmrm0
        echo 'correct horse' | bcryptsetup format v.img --size 8M --fs ext4 {" ".join(QUICK)}
        ! echo 'correct horse' | bcryptsetup add-key v.img --tpm2-device auto 2>error
        grep 'shows no TPM' error
        python3 {build.ROOT}/tests/foreign/tpm.py $TPM & until [ -e $TPM ]; do sleep .1; done
        trap 'rm $TPM' EXIT
        echo 'correct horse' | bcryptsetup add-key v.img --tpm2-device auto
        exec </dev/null
        mkdir here
        bcryptsetup mount v.img here
        echo kept >here/file
        bcryptsetup umount here
        bcryptsetup open v.img vault
        bcryptsetup suspend vault
        bcryptsetup resume vault
        debugfs -R 'cat file' /dev/mapper/vault | grep kept
    """)


@pytest.fixture
def two_keys(vault, tmp_path, monkeypatch):
    """Slot 1 needs the TPM and its PIN, and slot 2 only the server, which is given."""
    vault.enrol("--tpm2-with-pin", more=b"2468\n")
    monkeypatch.setenv("no_proxy", "*")
    with Tangd(tmp_path / "tang") as server:
        enrol_server(vault, server)
        yield server


def enrol_server(vault, server, *options, more=b""):
    tang = ("--tang", server.url, "--tang-thumbprint", f" {server.thumbprint}\r")
    vault.cli("add-key", vault.path, *tang, *options, *QUICK, stdin=PASSPHRASE + more)


def test_a_key_is_removed_or_kept_alone_only_if_it_is_clear_which(vault, two_keys):
    for verb in ["remove-key"], ["reencrypt", "-q", "--force", "--only-given-keys"]:
        one_line(vault.cli(*verb, vault.path, "--token-only", code=1), "slot 1 or 2")
    device = ("--token-only", "--tpm2-device", vault.tpm.tcti)
    vault.cli("remove-key", vault.path, *device, stdin=b"2468\n")
    assert list(vault.keys()) == [0, 2]


def test_a_piped_line_goes_neither_to_a_new_key_nor_to_another_token(vault, two_keys):
    lines = b"2468\n" + SECOND
    one_line(vault.cli("add-key", vault.path, "--token-only", stdin=lines, code=1), "slot 1 or 2")
    vault.cli("add-key", vault.path, "--unlock-tpm2-device", vault.tpm.tcti, *QUICK, stdin=lines)
    vault.cli("remove-key", vault.path, stdin=SECOND)

    enrol_server(vault, two_keys, "--with-passphrase", more=SECOND)
    two_keys.stop()
    tested = ("open", "--test-passphrase", "--token-only", vault.path)
    assert "slot 1 or 3" in vault.cli(*tested, stdin=SECOND, code=1).err


def test_the_last_key_without_a_token_goes_by_no_other_way_unasked(vault, terminal):
    vault.enrol()
    device = ("--token-only", "--tpm2-device", vault.tpm.tcti)
    refused = vault.cli("reencrypt", "-q", vault.path, *device, "--drop", 0, code=5)
    assert "only keys that need a token" in refused.err

    vault.cli("add-key", vault.path, *QUICK, stdin=PASSPHRASE + SECOND)
    waiting = terminal("remove-key", vault.path)
    waiting.expect("Passphrase to remove")
    vault.cli("remove-key", vault.path, stdin=SECOND)
    waiting.answer(": ", "correct horse")
    waiting.expect("has just become the last that needs no token")
    assert waiting.finish() == 5 and list(vault.keys()) == [0, 1]


def test_a_record_is_salvaged_from_bands_of_which_none_is_whole(vault):
    vault.enrol()
    whole = vault.path.read_bytes()
    offsets = records(vault.path)
    for number, offset in enumerate(offsets):
        overwrite(vault.path, offset + 30 + 100 * number, b"damage")
    vault.cli("repair", vault.path, "--token-only", "--tpm2-device", vault.tpm.tcti)
    one_line(vault.by_token(), "key slot 1 opens it")

    vault.path.write_bytes(whole)
    for offset in 0, *offsets[1:]:
        overwrite(vault.path, offset, bytes(512))
    vault.by_token()


def test_a_key_whose_lock_is_lost_does_not_stop_the_next(vault):
    vault.enrol()
    first = records(vault.path)
    vault.enrol()
    for offset in first:
        overwrite(vault.path, offset - 424, bytes(300))
    assert "key slot 2 opens it" in vault.by_token().err


def test_after_a_renewal_that_reached_one_band_the_new_pin_opens(vault):
    vault.enrol("--tpm2-with-pin", more=b"2468\n")
    old = vault.path.read_bytes()
    vault.enrol("--renew-slot", 1, more=b"1357\n")
    overwrite(vault.path, MIB, old[MIB:])
    vault.by_token(stdin=b"1357\n")
    assert vault.wrong_pins() == 0


def test_the_advised_renewal_keeps_a_keys_files_and_its_cost(vault, tmp_path):
    key, factor = write_key(vault), tmp_path / "factor"
    factor.write_text("one")
    vault.enrol("--new-keyfile", key, "--new-factor-file", factor)
    before = vault.keys()
    vault.tpm.extend(7)
    files = ("-d", key, "--factor-file", factor)
    [command] = re.findall("`bcryptsetup (.*)`", vault.by_token(*files, code=2).err)
    vault.cli(*shlex.split(command), stdin=PASSPHRASE)
    vault.by_token(*files)
    assert vault.keys() == before


def test_the_key_of_another_machine_is_not_mentioned_once_ours_has_opened(vault):
    with Swtpm() as other:
        vault.enrol(tcti=other.tcti)
    vault.enrol()
    assert not vault.cli(*vault.export_arguments()).err


def test_a_renewal_moves_to_a_servers_new_keys_once_they_are_confirmed(vault, two_keys):
    retired = list(two_keys.folder.glob("*.jwk"))
    build.run("/usr/libexec/tangd-rotate-keys", "-d", two_keys.folder)
    renew = ("add-key", vault.path, "--renew-slot", 2)
    line = one_line(vault.cli(*renew, stdin=PASSPHRASE, code=2), "give --tang-thumbprint")
    [new] = set(re.findall(r"[\w-]{43}", line)) & {p.stem for p in two_keys.folder.glob("[!.]*")}
    vault.cli(*renew, f"--tang-thumbprint={new}", stdin=PASSPHRASE)
    for key in retired:
        key.with_name(f".{key.name}").unlink()
    vault.cli("open", "--test-passphrase", "--token-only", "--key-slot", 2, vault.path)
