# SPDX-License-Identifier: GPL-2.0-or-later
"""`format` finds out whether the kernel has a cipher, also where AF_ALG does not say."""

import pytest

FORMAT = "rm -f vault; bcryptsetup format -q --size 64K --pbkdf-force-iterations 1000 vault <<<x"


@pytest.mark.guests("6.1", "newest")
@pytest.mark.parametrize("user", [False, True], ids=["root", "user"])
@pytest.mark.slow_on("6.1")
@pytest.mark.lengthy
def test_a_cipher_that_only_the_kernel_has(guest, user):
    """Since Linux 7.3, AF_ALG refuses these names as if they did not exist."""
    for cipher in ("serpent-cbc-essiv:sha256", "aes-lrw-benbi"):
        result = guest.run(f"{FORMAT} -c {cipher}", user=user)
        assert "needs the kernel" in result.err and "may not open" not in result.err
        guest.run("bcryptsetup open --backend bcrypt vault v <<<x; bcryptsetup close v")
    assert "may not open" not in guest.run(f"{FORMAT} -c camellia-cbc-plain64", user=user).err


@pytest.mark.guests("6.1", "newest")
def test_a_cipher_that_the_kernel_lacks(guest):
    refusal = guest.run(f"{FORMAT} -c kuznyechik-xts-plain64", code=1).err
    assert "does not work here" in refusal and "no kuznyechik" in refusal
    assert guest.run("ls").out == ""
    assert "may not open the volume here" in guest.run(f"{FORMAT} -c sm4-cbc-plain64").err


@pytest.mark.newest_only
def test_a_truecrypt_cipher_that_was_not_tried_is_named(newest):
    script = "head -c 1M /dev/urandom >v; bcryptsetup open --type tcrypt --hash ripemd160"
    result = newest.run(f"{script} --veracrypt-pim 1 v v <<<x", code=2)
    assert "sysctl crypto.af_alg_restrict=0" in result.err
