# SPDX-License-Identifier: GPL-2.0-or-later
"""tpm.py LINK: run swtpm behind a terminal that LINK leads to, as if that were a TPM's device."""

import os
import sys
import tty

master, slave = os.openpty()
tty.setraw(slave)
# With the other end open too, swtpm outlives each client.
os.set_inheritable(master, True)
os.set_inheritable(slave, True)
os.symlink(os.ttyname(slave), sys.argv[1])
options = f"--tpm2 --fd {master} --tpmstate dir=. --flags not-need-init,startup-clear"
# The `native` kernel has no seccomp.
os.execvp("swtpm", ["swtpm", "chardev", *options.split(), "--seccomp", "action=none"])
