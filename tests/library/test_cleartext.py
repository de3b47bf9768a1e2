# SPDX-License-Identifier: GPL-2.0-or-later
"""Reading and writing at any offset, against a model and against the command."""

import random

import pytest

SIZE = 3 << 20  # the library works in pieces of 1 MiB


def some_range(chance, sector_size):
    edge = chance.choice([1, sector_size, 1 << 20])
    offset = min(max(chance.randrange(0, SIZE + 1, edge) + chance.randint(-1, 1), 0), SIZE)
    longest = chance.choices([2, 3 * sector_size, SIZE], [3, 6, 1])[0]
    size = chance.choice([chance.randint(0, longest), chance.randrange(0, longest, sector_size)])
    return offset, min(size, SIZE - offset)


@pytest.mark.parametrize("sector_size", [512, 4096])
@pytest.mark.parametrize("cipher", ["aes-cbc-essiv:sha256", "aes-xts-plain64"])
def test_random_reads_and_writes(bcs, command, cipher, sector_size):
    chance = random.Random(f"{cipher} {sector_size}")
    model = bytearray(chance.randbytes(SIZE))
    volume = bcs.Volume(bcs.Context(), "vault.img")
    volume.format("secret", size=SIZE, cipher=cipher, sector_size=sector_size, iterations=1000)
    command("import", "-q", "-d", "key", "-", "vault.img", stdin=bytes(model))
    with volume.unlock("secret"):
        assert volume.size == SIZE
        for _ in range(400):
            offset, size = some_range(chance, sector_size)
            if chance.random() < 0.5:
                model[offset : offset + size] = data = chance.randbytes(size)
                volume.write(data, offset)
            else:
                same = volume.read(size, offset) == model[offset : offset + size]
                assert same, (offset, size)
    same = command("export", "-d", "key", "vault.img", "-").raw == model
    assert same
    assert volume.check()["healthy"]


def test_a_range_past_the_end_is_refused_whole(volume, fails):
    with volume.unlock("secret"):
        end, before = volume.size, volume.read(volume.size, 0)
        for size, offset in [(2, end - 1), (0, end + 1), (2, 2**64 - 1), (end + 1, 0)]:
            with fails("invalid"):
                volume.write(bytes(size), offset)
            with fails("invalid"):
                volume.read(size, offset)
        with fails("invalid"):
            volume.read(2**63, 0)
        assert volume.read(0, end) == b""
        assert volume.read(end, 0) == before


def test_only_what_was_unlocked_is_allowed(bcs, volume, fails):
    with fails("invalid"):
        volume.read(1, 0)
    with volume.unlock("secret", bcs.Flag.READ_ONLY), fails("write-protected"):
        volume.write(b"x", 0)
    assert volume.size == 0
    with fails("invalid"):
        volume.write(b"x", 0)
