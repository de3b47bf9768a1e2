# SPDX-License-Identifier: GPL-2.0-or-later
"""A guest with the module in its PAM stack, and two users, of whom alice has a volume."""

import shlex
from pathlib import Path

from guests import build

PASSWORD, NEW, BOBS = "correct horse 1", "battery staple 2", "another one 3"
VOLUME, HOME = "/home/alice.bcrypt", "/home/alice"
MODULES = next(Path("/usr/lib").glob("*/security/pam_unix.so")).parent
CHEAP = "--pbkdf-force-iterations 1000"
AS_ALICE = "setpriv --reuid=5001 --regid=5001 --clear-groups"
AS_BOB = "setpriv --reuid=5002 --regid=5002 --clear-groups"

INSTALL = """
mkdir -p /usr/local/lib/bcryptsetup
ln -sf {lib}/bcryptsetup/pam-helper /usr/local/lib/bcryptsetup
ln -sf {lib}/security/pam_bcryptsetup.so {modules}
mount -t tmpfs -o mode=755 home /home
rm -f /etc/shadow /etc/shadow- /etc/.pwd.lock /etc/security/opasswd
add() {{
    echo "$1:x:$2:$2::/home/$1:/bin/sh" >>/etc/passwd
    echo "$1:x:$2:" >>/etc/group
    echo "$1:$(openssl passwd -6 "$3"):19000:0:99999:7:::" >>/etc/shadow
    install -d -o "$2" -g "$2" "/home/$1"
}}
add alice 5001 '{password}'
add bob 5002 '{bobs}'
"""

# As pam-auth-update writes them, less the delay after a wrong password.
STACKS = {
    "auth": ("[success=1 default=ignore] pam_unix.so nodelay", "requisite pam_deny.so"),
    "password": ("[success=1 default=ignore] pam_unix.so", "requisite pam_deny.so"),
    "session": ("required pam_unix.so",),
}


def lines(*texts):
    return "".join(f"{text}\n" for text in texts).encode()


def cover(guest, *folders):
    """Changes to these folders last only until the guest's reset, which unmounts the layers."""
    guest.run(
        f"""
        for folder in {" ".join(map(str, folders))}; do
            layer=/scratch/layers/${{folder//\\//-}}
            mkdir -p $layer/{{upper,work}}
            mount -t overlay -o lowerdir=$folder,upperdir=$layer/upper,workdir=$layer/work x $folder
        done
        """
    )


def install(guest, layers=("/usr/local/lib", MODULES)):
    lib = build.userspace().parent / "lib"
    guest.run("modprobe dm-bcrypt")  # a layer on /usr hides the kernel's modules
    cover(guest, "/etc", *layers)
    guest.run(INSTALL.format(lib=lib, modules=MODULES, password=PASSWORD, bobs=BOBS))


class Logins:
    """After install()."""

    def __init__(self, guest):
        self.run, self.guest, self.sessions = guest.run, guest, 0
        self.configure()
        make = f"bcryptsetup format -q --size 4M --fs ext4 {CHEAP} {VOLUME}"
        self.run(f"SUDO_UID=5001 SUDO_GID=5001 {make}", stdin=lines(PASSWORD))

    def stack(self, file, *rules):
        self.run(f"printf '%s\\n' {shlex.join(rules)} >/etc/pam.d/{file}")

    def configure(self, arguments="", control="optional"):
        for kind, rules in STACKS.items():
            ours = ("required pam_permit.so", f"{control} pam_bcryptsetup.so {arguments}")
            self.stack(f"common-{kind}", *(f"{kind} {rule}" for rule in (*rules, *ours)))

    def pamtester(self, steps, *answers, user="alice", service="other", code=0):
        return self.run(f"pamtester {service} {user} {steps}", stdin=lines(*answers), code=code)

    def su(self, command, password=PASSWORD, code=0, before=""):
        """A whole session of alice's, from bob's account: so su runs setuid."""
        script = f"{before}\n{AS_BOB} su alice -c {shlex.quote(command)}"
        return self.run(script, stdin=lines(password), code=code)

    def passwd(self, old, new, code=0, before=""):
        return self.run(f"{before}\n{AS_ALICE} passwd", stdin=lines(old, new, new), code=code)

    def start(self, password=PASSWORD, before="", wait=True):
        """A session that lasts until end(). Without a password, it is root's su."""
        self.sessions += 1
        name = f"/scratch/session{self.sessions}"
        su = f"{AS_BOB if password else ''} su alice -c 'echo >{name}.up; cat {name}.end'"
        self.run(
            f"""
            mkfifo -m 666 {name}.end
            {before}
            (
                {su} <<<'{password}' &
                echo $! >{name}.pid
                wait $! || true
                echo >{name}.down
            ) &>{name}.log &
            """
        )
        if wait:
            self.until(f"[ -e {name}.up ]")
        return name

    def end(self, session):
        self.run(f"echo >{session}.end")
        self.until(f"[ -e {session}.down ]")
        return self.run(f"cat {session}.log").out

    def until(self, condition):
        self.run(f"until {condition}; do sleep 0.05; done", timeout=120)

    def until_all_is_closed(self):
        self.until("! pgrep -r D,R,S -x pam-helper")
        assert self.state() == "closed"

    def state(self):
        script = "findmnt -no TARGET /dev/mapper/login-5001 || dmsetup ls"
        found = self.run(script).out.strip()
        return {HOME: "mounted", "No devices found": "closed"}.get(found, found)

    def keys(self):
        """Those of the two passwords that open the volume."""
        test = f"bcryptsetup open --test-passphrase {VOLUME}"
        codes = {key: self.run(test, stdin=lines(key), check=False).code for key in (PASSWORD, NEW)}
        assert set(codes.values()) <= {0, 2}
        return {key for key, code in codes.items() if code == 0}
