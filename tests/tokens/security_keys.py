# SPDX-License-Identifier: GPL-2.0-or-later
"""Security keys in software, which the real libfido2 finds in a guest as /dev/hidrawN."""

import json
import shlex
import sys
from pathlib import Path

SERVER = Path(__file__).resolve().with_name("ctap_hid.py")


class SecurityKey:
    """Its attributes are `path` and those of ctap.Settings, as they are now."""

    def __init__(self, guest, name):
        self.guest, self.name = guest, name

    def set(self, **settings):
        order = shlex.quote(json.dumps([self.name, settings]))
        script = f"""
            echo {order} 1<>/scratch/.orders
            read -rt 120 reply <>/scratch/.replies || {{ cat /scratch/.log >&2; exit 1; }}
            echo "$reply"
        """
        return json.loads(self.guest.run(script).out)

    def __getattr__(self, name):
        return self.set()[name]

    def plug(self):
        self.set(plugged=True)

    def unplug(self):
        self.set(plugged=False)


class SecurityKeys:
    """Call it with ctap.Settings for a new key that is plugged in. All go when the test ends."""

    def __init__(self, guest):
        self.guest, self.count = guest, 0
        guest.run(f"""
            mkfifo .orders .replies
            exec 3<>.orders # or else an order would be lost until the server has started
            {sys.executable} -B {SERVER} .orders .replies </dev/null &>.log &
        """)

    def __call__(self, **settings):
        self.count += 1
        key = SecurityKey(self.guest, self.count)
        key.set(**{"plugged": True} | settings)
        return key
