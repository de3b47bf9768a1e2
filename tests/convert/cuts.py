# SPDX-License-Identifier: GPL-2.0-or-later
"""The states in which a power cut can leave the files that iotrap.c has watched."""

import random
import struct

from tests.volume.support import MIB, noise

PIECE = 512
LOST = noise(MIB)


def events(log):
    """Each as (file, offset, bytes): file 1 is the header. None truncates, and b"" flushes."""
    at = 0
    while at < len(log):
        kind, offset, size = struct.unpack_from("=QQQ", log, at)
        at += 24 + size
        letter = chr(kind)
        yield int(letter.islower()), offset, None if letter in "Tt" else log[at - size : at]


def put(images, writes):
    for file, offset, data in writes:
        image = images[file]
        end = offset + len(data or b"")
        image.extend(bytes(max(0, end - len(image))))
        image[offset : end if data is not None else None] = data or b""


def scattered(write, chance):
    """Some of its 512-byte pieces: a few, about half, or nearly all."""
    file, offset, data = write
    share = chance.choice((0.02, 0.5, 0.5, 0.98))
    if data is None:
        return [write] if chance.random() < share else []
    pieces = (at for at in range(0, len(data), PIECE) if chance.random() < share)
    return [(file, offset + at, data[at : at + PIECE]) for at in pieces]


def landings(pending, chance):
    """What may have reached the disk of the unflushed writes, whose last has just been made."""
    *earlier, (file, offset, data) = pending
    half = data and data[: max(PIECE, len(data) // 2 // PIECE * PIECE)]
    return [
        lambda: pending,
        lambda: [piece for write in pending for piece in scattered(write, chance)],
        lambda: [*earlier, (file, offset, half)],
        lambda: pending[-1:],
    ]


def lose_a_band(images, chance):
    """Any of those that have a header at this moment."""
    image = images[-1]
    bands = [at for at in range(0, len(image), MIB) if image.startswith(b"dmbcrypt\0\0", at)]
    if bands:
        at = chance.choice(bands)
        image[at : at + MIB] = LOST[: len(image) - at]


def states(start, log, thorough, seed=0):
    """Copies of the `start` images, as cut at each write. Unless `thorough`, one way for each."""
    chance, durable, pending = random.Random(seed), [bytearray(image) for image in start], []
    for number, event in enumerate(events(log)):
        if event[2] == b"":
            put(durable, [write for write in pending if write[0] == event[0]])
            pending = [write for write in pending if write[0] != event[0]]
            continue
        pending.append(event)
        ways = [(each, lost) for each in landings(pending, chance) for lost in (False, True)]
        for way, (landing, lost) in enumerate(ways if thorough else [chance.choice(ways[2:6])]):
            images = [bytearray(image) for image in durable]
            put(images, landing())
            if lost:
                lose_a_band(images, chance)
            yield f"event {number} at {event[1]}, way {way}, band lost: {lost}", images
    assert not pending, "the last writes were never flushed"
    yield "the end", durable
