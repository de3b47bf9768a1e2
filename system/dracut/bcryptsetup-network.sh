#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# Each of dracut's network modules starts if this list exists. rd.neednet would start them too, but
# then network-legacy never finishes the boot without a network, even after the passphrase.
: >>/tmp/net.ifaces
