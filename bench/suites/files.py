# SPDX-License-Identifier: GPL-2.0-or-later
"""Workloads on a file system: a file server, PostMark and everyday commands."""

import shlex
from dataclasses import replace

from guests.build import ROOT

from .. import fio
from ..contenders import everyone
from ..fio import KIB, size_name
from ..lab import MIB, Lab, Settings
from ..results import Cell, Cells, Series

STREAM_BYTES = 256 * MIB
CACHED_BYTES = 32 * MIB

ENGINE, LIBRARY = "kernel/dm-bcrypt/engine", "userspace/bcryptsetup/base"
COMPILE = f"""
    cc -O2 -c -D_GNU_SOURCE -Ikernel/dm-bcrypt -Iuserspace/bcryptsetup{{,/lib}} \
        {ENGINE}/*.c {LIBRARY}/*.c
"""


def file_server(lab: Lab) -> Cells:
    contenders = everyone()
    size = lab.settings.size // len(contenders) * 3 // 4
    group = f"cgroup/{lab.unique_name()}"
    # Mounting the hierarchy a second time would reset its options for the whole system.
    reach_groups = """
        if found=$(findmnt -nf -t cgroup2 -o TARGET); then ln -s "$found" cgroup
        else mkdir cgroup; mount -t cgroup2 none cgroup; fi
    """
    make_group = f"echo +memory >cgroup/cgroup.subtree_control; mkdir {group}"
    with (
        lab.file_systems(contenders) as entrants,
        lab.holding(reach_groups, "[ -L cgroup ] || umount cgroup"),
        lab.holding(make_group, f"rmdir {group}"),
    ):
        lab.run(f"echo {size // 3} >{group}/memory.max")
        entrants = [replace(each, path=f"{each.path}/served") for each in entrants]
        for entrant in entrants:
            lab.fill(entrant.path, size)
        for block in (512, 8 * KIB, 64 * KIB):
            for depth in (1, 16, 256):
                job = {"rw": "randrw", "rwmixread": 80, "bs": block, "end_fsync": 1}
                job |= {"ioengine": "io_uring", "iodepth": depth}
                name = f"{size_name(block)}, {depth} outstanding"
                join_group = f"echo $$ >{group}/cgroup.procs;"
                yield from fio.throughput(lab, name, entrants, job, prefix=join_group)


def postmark(lab: Lab) -> Cells:
    # One turn takes as long as a whole cell of another suite.
    rounds = (lab.settings.rounds + 1) // 2
    for processes in (1, 32) if lab.settings.rounds <= Settings.rounds else (1, 2, 4, 8, 16, 32):
        script = f"""
            for seed in {{1..{processes}}}; do
                mkdir $seed
                printf 'set %s\\n' "location $seed" "seed $seed" 'number {20_000 // processes}' \
                    'transactions {200_000 // processes}' 'subdirectories {200 // processes}' \
                    'read 16384' 'write 16384' 'buffering false' >$seed.cfg
                echo -e 'run\\nquit' >>$seed.cfg
                postmark $seed.cfg >$seed.log 2>&1 &
            done
            wait
            [ "$(cat ./*.log | grep -c 'Deleting files...Done')" = {processes} ]
            if grep Error ./*.log; then exit 1; fi
        """
        yield from _timed(lab, {f"{processes} process{'es' * (processes > 1)}": script}, rounds)


def everyday(lab: Lab) -> Cells:
    tree, sources = f"{lab.folder}/tree.tar", f"{lab.folder}/sources.tar"
    lab.run(
        f"""
        tar -cf {tree} -C /usr include
        tar -cf {sources} -C {shlex.quote(str(ROOT))} {ENGINE} {LIBRARY}
        """
    )
    stream = f"dd if=/dev/zero of=stream bs=1M count={STREAM_BYTES // MIB} status=none"
    yield from _timed(lab, {f"streaming write of {size_name(STREAM_BYTES)}": stream})
    yield from _timed(
        lab,
        {
            "untar": f"tar -xf {tree}",
            "du": "du -s include",
            "rsync -an": "rsync -an include/ absent",
            "delete": "rm -r include",
        },
    )
    yield from _timed(lab, {"compile": COMPILE}, prepare=f"tar -xf {sources}")
    yield from _cache_hits(lab)


def _cache_hits(lab: Lab) -> Cells:
    """Read each block of a file once, after caching a share of it."""
    with lab.file_systems(everyone()) as entrants:
        entrants = [replace(each, path=f"{each.path}/read") for each in entrants]
        for entrant in entrants:
            lab.fill(entrant.path, CACHED_BYTES)
        once = fio.ONE_PASS | {"norandommap": None, "fadvise_hint": "random"}
        read = once | {"rw": "randread", "bs": 4 * KIB, "invalidate": 0}
        for percent in (0, 50, 100):
            share = max(CACHED_BYTES * percent // 100, 4 * KIB)
            warm = once | {"rw": "read", "io_size": share, "bs": min(share, MIB)}
            yield from fio.throughput(lab, f"4 KiB reads, {percent}% cached", entrants, warm, read)


def _timed(lab: Lab, steps: dict[str, str], rounds: int = 0, prepare: str = ":") -> Cells:
    """Time each of a sequence of steps on a new file system, from mounted afresh to unmounted."""
    if not any(map(lab.settings.wants, steps)):
        return
    with lab.mapped(everyone(), min(lab.settings.size, 1024 * MIB)) as entrants:
        cells = [
            Cell(name, "s", [Series(each.name, each.settings) for each in entrants], False)
            for name in steps
        ]
        for index in fio.turns(rounds or lab.settings.rounds, len(entrants)):
            device = entrants[index].path
            with lab.ext4(device) as folder:
                lab.run(f"(cd {folder}; {prepare}); umount {folder}")
                for cell, script in zip(cells, steps.values(), strict=True):
                    lab.run(f"mount {device} {folder}")
                    seconds = lab.time(f"(cd {folder}; {script})\numount {folder}")
                    cell.series[index].samples.append(seconds)
    yield from (cell for cell in cells if lab.settings.wants(cell.name))
