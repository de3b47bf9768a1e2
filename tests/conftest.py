# SPDX-License-Identifier: GPL-2.0-or-later
"""The fixtures that all tests share. docs/contributing.md shows how to use them."""

import os
import signal
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pytest

import guests
from guests import STOCK, build, shell
from tests.cli import advice
from tests.terminal import Terminal
from tests.tokens.swtpm import Swtpm

KERNEL_PARAMETERS = ("stock", "guest", "stock_name")
FIXED_KERNELS = {"native": "native", "stock61": "6.1", "stock612": "6.12", "newest": "newest"}
WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
GUESTS_IN_USE = pytest.StashKey[list]()

# A sanitizer's report must not pass for one of bcryptsetup's own exit codes.
SANITIZER_EXIT = 99
os.environ.setdefault("ASAN_OPTIONS", f"exitcode={SANITIZER_EXIT}")
os.environ.setdefault("UBSAN_OPTIONS", f"exitcode={SANITIZER_EXIT}:halt_on_error=1")
# A shell's background job ignores Ctrl-C, and so would every program that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption(
        "--debug-kernel",
        action="store_true",
        help="run the stock kernels' tests, and no others, under KASAN, lockdep and kmemleak",
    )
    parser.addoption("--quick", action="store_true", help="run one pass over every area")


def pytest_generate_tests(metafunc):
    for fixture in set(KERNEL_PARAMETERS).intersection(metafunc.fixturenames):
        marker = metafunc.definition.get_closest_marker("guests")
        kernels = STOCK
        if fixture == "guest":
            kernels = marker.args if marker else ("native", *STOCK)
        kernels = dict.fromkeys(real_kernel(metafunc.config, kernel) for kernel in kernels)
        metafunc.parametrize(fixture, list(kernels), indirect=fixture != "stock_name")


def pytest_itemcollected(item):
    """`slow_on` takes the value of any parameter: a kernel, a browser, or "asan"."""
    values = item.callspec.params.values() if hasattr(item, "callspec") else ()
    if any(name in values for mark in item.iter_markers("slow_on") for name in mark.args):
        item.add_marker("slow")


@pytest.hookimpl(trylast=True)  # after -k and -m
def pytest_collection_modifyitems(config, items):
    wanted = items
    if config.option.debug_kernel:
        wanted = [item for item in wanted if suits_debug(item)]
    if config.option.quick:
        wanted = quick_pass(wanted)
    kept = set(wanted)
    config.hook.pytest_deselected(items=[item for item in items if item not in kept])
    items[:] = wanted
    # Workers take runs of neighbouring tests, so this way each boots few guests. The slowest
    # tests come first, and the quick ones on the host fill the gaps at the end.
    items.sort(key=lambda item: kernels_of(item) or ["~"])


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """Fail the test during which a kernel logged a fault, even if it passed its own checks."""
    __tracebackhide__ = True
    try:
        return (yield)
    finally:
        for guest in item.stash.get(GUESTS_IN_USE, []):
            guest.check_log()


def quick_pass(items):
    """One case of each test on the host, and each file's first test on `native` and on `newest`."""
    chosen = {}
    for item in items:
        kernels = tuple(kernels_of(item))
        sanitized = hasattr(item, "callspec") and item.callspec.params.get("bin_dir") == "asan"
        if sanitized or boots(item) or item.get_closest_marker("lengthy"):
            continue
        if kernels in ((), ("native",), ("newest",), ("debug",)):
            chosen.setdefault((item.path, kernels or item.originalname), item)
    return list(chosen.values())


def suits_debug(item):
    on_stock = "debug" in kernels_of(item) or boots(item)
    return on_stock and not item.get_closest_marker("newest_only")


def real_kernel(config, kernel):
    return "debug" if config.option.debug_kernel and kernel in STOCK else kernel


def retire(guest):
    with guest:
        guest.check_leaks()


def boots(item):
    return "boot" in getattr(item, "fixturenames", ())


def kernels_of(item):
    params = item.callspec.params if hasattr(item, "callspec") else {}
    kernels = [params[name] for name in KERNEL_PARAMETERS if name in params]
    kernels += [FIXED_KERNELS.get(name) for name in getattr(item, "fixturenames", ())]
    return sorted(real_kernel(item.config, kernel) for kernel in kernels if kernel)


@pytest.fixture(scope="session")
def running_guests():
    running = {}
    yield running
    with ExitStack() as stack:
        for guest in running.values():
            stack.callback(retire, guest)


@pytest.fixture
def borrow(request, running_guests):
    """Lend the test a kernel's long-lived guest, booting it if need be, and reset it afterwards."""
    borrowed = {}

    def lend(kernel):
        kernel = real_kernel(request.config, kernel)
        if kernel not in borrowed:
            if kernel in running_guests and not running_guests[kernel].alive:
                running_guests.pop(kernel).stop()
            if kernel not in running_guests:
                running_guests[kernel] = guests.boot(kernel, core=WORKER)
            guest = borrowed[kernel] = running_guests[kernel]
            request.node.stash.setdefault(GUESTS_IN_USE, []).append(guest)
            request.addfinalizer(lambda: guest.alive and guest.reset())
        return borrowed[kernel]

    return lend


@pytest.fixture
def native(borrow):
    """User-Mode Linux: quick, one CPU, the host's AES instructions."""
    return borrow("native")


@pytest.fixture
def stock61(borrow):
    return borrow("6.1")


@pytest.fixture
def stock612(borrow):
    return borrow("6.12")


@pytest.fixture
def newest(borrow):
    return borrow("newest")


@pytest.fixture
def stock(request, borrow):
    """Each of Debian's kernels in turn: emulated, two CPUs, slub_debug."""
    return borrow(request.param)


@pytest.fixture
def guest(request, borrow):
    """Each kernel of the test's `guests` mark in turn; by default, native and the stock ones."""
    return borrow(request.param)


@pytest.fixture
def boot(request):
    """Boot a guest for this test alone. Takes the arguments of guests.boot."""

    def start(kernel="6.12", **options):
        kernel = real_kernel(request.config, kernel)
        guest = guests.boot(kernel, core=WORKER, **options)
        request.addfinalizer(lambda: retire(guest))
        request.node.stash.setdefault(GUESTS_IN_USE, []).append(guest)
        return guest

    return start


@pytest.fixture(scope="session", params=["plain", "asan"])
def bin_dir(request):
    """The programs as they ship, and again under ASan and UBSan."""
    return build.userspace(request.param)


@pytest.fixture(scope="session")
def fuzz_dir():
    return build.userspace("fuzz")


@dataclass(frozen=True)
class Cli:
    path: Path

    def __call__(self, *args, stdin=b"", code=0, env=None, cwd=None, timeout=120):
        """Run bcryptsetup with `env` added to the environment, and expect `code` (None: any)."""
        __tracebackhide__ = True
        env = os.environ | {name: str(value) for name, value in (env or {}).items()}
        result = shell.run(
            self.path, *args, stdin=stdin, code=code, env=env, cwd=cwd, timeout=timeout
        )
        assert result.code >= 0 and result.code != SANITIZER_EXIT, result.err
        assert not list(advice.faults_of_run(self.path, args, result.err))
        return result


@pytest.fixture(scope="session")
def cli(bin_dir):
    """The real bcryptsetup, on the host."""
    return Cli(bin_dir / "bcryptsetup")


@pytest.fixture
def terminal(cli):
    """Start bcryptsetup with some arguments at a terminal."""
    started = []

    def start(*args):
        started.append(Terminal(cli, *args))
        return started[-1]

    yield start
    for one in started:
        one.process.kill()
        one.process.wait()
        os.close(one.master)
        os.close(one.slave)


@pytest.fixture
def tpm():
    with Swtpm() as started:
        yield started
