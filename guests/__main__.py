# SPDX-License-Identifier: GPL-2.0-or-later
"""Run shell commands as root in a throw-away guest. They start in an empty folder, see this
machine's files, and can change none of them. `modprobe dm-bcrypt` loads the module."""

import argparse
import sys

from . import KERNELS, CommandError, GuestError, boot


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/guest", description=__doc__)
    parser.add_argument("-k", "--kernel", choices=KERNELS, default="native")
    parser.add_argument("-m", "--memory", type=int, metavar="MIB")
    parser.add_argument("-t", "--timeout", type=float, default=3600, metavar="SECONDS")
    parser.add_argument("script", nargs="?", help="the commands; by default, standard input")
    args = parser.parse_args()
    if args.memory is not None and args.memory < 128:
        parser.error("a guest needs --memory 128 or more")
    script = args.script or sys.stdin.read()
    try:
        with boot(args.kernel, memory=args.memory) as guest:
            result = guest.run(script, check=False, timeout=args.timeout, echo=True)
            guest.check_log()
    except (CommandError, GuestError) as error:
        sys.exit(f"{parser.prog}: {error}")
    except KeyboardInterrupt:
        sys.exit(f"{parser.prog}: interrupted")
    return result.code


if __name__ == "__main__":
    sys.exit(main())
