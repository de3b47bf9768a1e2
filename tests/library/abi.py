# SPDX-License-Identifier: GPL-2.0-or-later
"""The library's ABI as libabigail sees it. To renew the baseline: python3 -m tests.library.abi

The ABI is taken from a stand-in that is made of the header and the version script alone. So it
holds nothing private, and it does hold the flags and limits, which no function's type mentions.
"""

import re
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from guests.debian import host_release, run_on

SOURCES = Path(__file__).resolve().parents[2] / "userspace/bcryptsetup"
BASELINE = Path(__file__).with_name("libbcryptsetup.abi")


def without_comments(header):
    return re.sub(r"(?s)/\*.*?\*/", "", header)


def functions(header):
    """Each function's prototype, by name."""
    found = re.finditer(r"(?m)^\w[\w *]*\b(bcs_\w+)\([^;]*\)(?=;)", without_comments(header))
    return {match[1]: match[0] for match in found}


def describe(header, exports, folder, release):
    lines = ['#include "bcryptsetup.h"', *(f"{text} {{}}" for text in functions(header).values())]
    lines += [f"enum {name} abi_{name};" for name in re.findall(r"(?m)^enum (\w+) {", header)]
    for name in re.findall(r"(?m)^#define (\w+) [\d(]", header):
        lines.append(f"enum macro_{name} {{ value_of_{name} = {name} }} abi_{name};")
    (folder / "bcryptsetup.h").write_text(header)
    (folder / "interface.c").write_text("\n".join(lines))
    (folder / "exports.map").write_text(exports + "CONSTANTS { global: abi_*; };")
    script = f"""
        cd {folder}
        cc -g -w -shared -fPIC -Wl,-soname,libbcryptsetup.so.1,--version-script=exports.map \
            -o interface.so interface.c
        abidw --no-corpus-path --no-comp-dir-path --no-show-locs --no-architecture \
            --no-elf-needed --no-parameter-names --type-id-style hash interface.so
    """
    return run_on(release, "sh", "-ec", script, shared=[folder]).out


def without_appended_fields(description):
    """Cut each struct to the baseline's fields. abidiff's own rule for that hides other changes."""
    old = {struct.get("name"): struct for struct in ElementTree.parse(BASELINE).iter("class-decl")}
    tree = ElementTree.fromstring(description)
    for struct in tree.iter("class-decl"):
        before = old.get(struct.get("name"))
        if before is None or not 0 < len(before) < len(struct):
            continue
        # abidiff takes a field of another name in the same place for a harmless renaming.
        names = [[field.get("name") for field in s.iter("var-decl")] for s in (before, struct)]
        if names[1][: len(before)] == names[0]:
            del struct[len(before) :]
            struct.set("size-in-bits", before.get("size-in-bits"))
    return ElementTree.tostring(tree, encoding="unicode")


def breaks(header, exports, folder, release):
    """abidiff's report of what would break a program that was built earlier, or else ""."""
    description = describe(header, exports, folder, release)
    (folder / "old.abi").write_bytes(BASELINE.read_bytes())
    (folder / "new.abi").write_text(without_appended_fields(description))
    # Bits 0 and 1 of its exit code mean that it could not compare.
    script = f"""
        cd {folder}
        abidiff --no-default-suppression --no-added-syms old.abi new.abi >report && exit
        [ $(($? & 3)) = 0 ] && cat report
    """
    return run_on(release, "sh", "-c", script, shared=[folder]).out


if __name__ == "__main__":
    texts = [(SOURCES / name).read_text() for name in ("include/bcryptsetup.h", "lib/exports.map")]
    with tempfile.TemporaryDirectory() as scratch:
        BASELINE.write_text(describe(*texts, Path(scratch), host_release()))
