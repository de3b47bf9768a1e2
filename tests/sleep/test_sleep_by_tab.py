# SPDX-License-Identifier: GPL-2.0-or-later
"""A volume of bcrypttab is unlocked on waking as its line says."""

import pytest

TAB = "export BCRYPTTAB=$PWD/tab\n"


def test_its_header_and_key_file_or_else_a_passphrase(sh):
    sh(
        TAB
        + """
        truncate -s 2M vault; cp key stick
        bcryptsetup format -q --pbkdf-force-iterations 1000 -d key --header head vault
        echo "data $PWD/vault $PWD/stick lock-on-sleep,header=$PWD/head" >tab
        bcryptsetup attach data; before; state data locked; after; unlocker_ends; state data active
        before; rm stick; after; answer data secret; unlocker_ends; state data active
        """
    )


@pytest.mark.slow
def test_its_tpm(sh):
    sh(
        TAB
        + """
        make vault; enrol_tpm vault
        echo "data $PWD/vault none lock-on-sleep,headless,tpm2-device=$TPM" >tab
        bcryptsetup attach data; before; state data locked; after; unlocker_ends; state data active
        """
    )


@pytest.mark.slow
def test_a_boot_goes_on_where_the_option_is_refused(sh):
    said = sh(
        TAB
        + """
        make vault; bcryptsetup open -d key vault data; mkswap -q /dev/mapper/data
        bcryptsetup close data; echo "data $PWD/vault $PWD/key lock-on-sleep" >tab
        bcryptsetup attach data; before; state data active
        """
    ).err
    assert "will keep its key during sleep: data holds swap" in said
