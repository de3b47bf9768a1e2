# SPDX-License-Identifier: GPL-2.0-or-later
"""Keys that a Tang server holds: against the real tangd, and against servers that misbehave."""

import base64
import gzip
import hashlib
import json
import os
import socket
import ssl
import struct
import time
from contextlib import ExitStack

import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from guests import shell
from tests.tokens.tangd import Listener, Tangd, jose
from tests.tokens.tpm_keys import PASSPHRASE, QUICK

KIB = 1024
CURVES = {"P-256": ec.SECP256R1(), "P-384": ec.SECP384R1(), "P-521": ec.SECP521R1()}
RECORD_HEAD = 28
TANG_ALONE = b"\4"


@pytest.fixture(autouse=True)
def no_settings_of_this_machine(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name == "CURL_CA_BUNDLE":
            monkeypatch.delenv(name)


@pytest.fixture
def running():
    with ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def tang(running, tmp_path):
    return running(Tangd(tmp_path / "keys"))


@pytest.fixture
def bystander(running):
    """A server that nothing may ask."""
    server = running(Listener(answering(response(b"{}"))))
    yield server
    assert server.requests == 0


class Vault:
    def __init__(self, cli, path):
        self.cli, self.path = cli, path

    def add(self, url, thumbprint, *options, stdin=PASSPHRASE, **how):
        trust = [f"--tang-thumbprint={thumbprint}"] if thumbprint else []
        arguments = ("add-key", self.path, "--tang", url, *trust, *options)
        return self.cli(*arguments, stdin=stdin, **how)

    def enrol(self, server, *options, **how):
        return self.add(server.url, server.thumbprint, *options, **how)

    def unlock(self, *options, **how):
        return self.cli("open", "--test-passphrase", "--token-only", self.path, *options, **how)

    def refuses_to_add(self, url, thumbprint, *options, code=2):
        before = self.path.read_bytes()
        message = self.add(url, thumbprint, *options, code=code).err
        assert self.path.read_bytes() == before
        assert message.count("\n") == 1, message
        return message

    def stays_locked(self, status, *options):
        message = self.unlock(*options, code=2).err
        assert message.count("\n") == 1 and message.endswith(f"({status})\n"), message
        return message

    def record(self):
        """The first one's bytes, and its URL, thumbprint, server key and client key."""
        image = self.path.read_bytes()
        start = image.index(b"bcrtoken")
        at, fields = start + RECORD_HEAD + 1, []
        for _ in range(4):
            (size,) = struct.unpack_from("<H", image, at)
            fields.append(image[at + 2 : at + 2 + size])
            at += 2 + size
        return image[start:at], fields

    def plant(self, **changes):
        """What anyone can do without a key: edit the record in each band, and its checksum."""
        old, fields = self.record()
        named = dict(zip(("url", "thumbprint", "server_key", "client_key"), fields, strict=True))
        body = TANG_ALONE + b"".join(sized(field) for field in (named | changes).values())
        rest = old[24:26] + sized(body)
        new = old[:8] + hashlib.sha256(rest).digest()[:16] + rest
        image = bytearray(self.path.read_bytes())
        places = [at for at in range(424, len(image), 4096) if image.startswith(old, at)]
        assert len(places) == 4
        for at in places:
            image[at : at + len(new)] = new
        self.path.write_bytes(image)


@pytest.fixture
def vault(cli, volume):
    return Vault(cli, volume)


def sized(data):
    return struct.pack("<H", len(data)) + data


def encode(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def decode(text):
    return base64.urlsafe_b64decode(text + "==")


def private_key(server, thumbprint):
    return json.loads((server.folder / f"{thumbprint}.jwk").read_text())


def public(key, **changes):
    return {name: value for name, value in key.items() if name != "d"} | changes


def off_curve(key):
    y = decode(key["y"])
    return public(key, y=encode(y[:-1] + bytes([y[-1] ^ 1])))


def signed(keys, signer):
    payload = encode(json.dumps({"keys": keys}).encode())
    template = json.dumps({"payload": payload})
    return json.loads(jose("jws", "sig", "-i", template, "-k-", stdin=json.dumps(signer)))


def read_request(connection):
    with connection.makefile("rb") as stream:
        head, size = b"", 0
        while (line := stream.readline()).strip():
            head += line
            if line.lower().startswith(b"content-length:"):
                size = int(line.split(b":")[1])
        return head + b"\r\n" + stream.read(size)


def response(body, status="200 OK", headers=""):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    return f"HTTP/1.1 {status}\r\n{headers}Content-Length: {len(body)}\r\n\r\n".encode() + body


def answering(start, for_ever=b"", pause=0):
    def serve(connection):
        read_request(connection)
        connection.sendall(start)
        while for_ever:
            connection.sendall(for_ever)
            time.sleep(pause)

    return serve


def hang(connection):
    while connection.recv(4096):
        pass


def relaying(server, traffic, change=lambda answer: answer):
    """Passes a request on to `server`, as a proxy does, and adds both directions to `traffic`."""

    def serve(connection):
        request = read_request(connection)
        with socket.create_connection(("127.0.0.1", server.port)) as onward:
            onward.sendall(request.replace(server.url.encode(), b"", 1))
            onward.shutdown(socket.SHUT_WR)
            with onward.makefile("rb") as stream:
                answer = stream.read()
        traffic.append((request, answer))
        connection.sendall(change(answer))

    return serve


def shared_x(server, client_key):
    """The x-coordinate of cS, as sC: from the server's private key, and without libjose."""
    key = private_key(server, server.exchange_thumbprint)
    curve = CURVES[key["crv"]]
    client = ec.EllipticCurvePublicKey.from_encoded_point(curve, client_key)
    return ec.derive_private_key(int.from_bytes(decode(key["d"])), curve).exchange(
        ec.ECDH(), client
    )


def test_a_server_unlocks_a_volume(cli, vault, tang, tmp_path):
    vault.enrol(tang)
    assert tang.requests == 2  # the advertisement, and the proof that the key opens
    assert vault.unlock().err == "bcryptsetup: key slot 1 opens it\n"
    assert tang.requests == 3
    cli("export", vault.path, tmp_path / "by-token")
    cli("export", vault.path, tmp_path / "by-passphrase", stdin=PASSPHRASE)
    assert (tmp_path / "by-token").read_bytes() == (tmp_path / "by-passphrase").read_bytes()
    listing = cli("list-keys", vault.path, stdin=PASSPHRASE).out
    assert tang.url in listing and tang.thumbprint in listing


@pytest.mark.parametrize("curve", CURVES)
def test_the_secret_is_the_one_that_the_specification_gives(cli, vault, running, tmp_path, curve):
    server = running(Tangd(tmp_path / "keys", curve))
    vault.enrol(server)
    record, (*_, client_key) = vault.record()
    secret = hashlib.sha256(shared_x(server, client_key)).digest()
    fields = (b"dm-bcrypt v1 token key", record[RECORD_HEAD:], secret)
    factor = hashlib.sha512(b"".join(struct.pack("<Q", len(x)) + x for x in fields)).digest()
    server.stop()
    cli("open", "--test-passphrase", vault.path, "--key-file", "-", stdin=factor)


def test_a_listener_learns_nothing_and_cannot_replay(vault, tang, running):
    traffic = []
    tap = running(Listener(relaying(tang, traffic)))
    vault.add(tap.url, tang.thumbprint)
    vault.unlock()
    *_, client_key = vault.record()[1]
    x = shared_x(tang, client_key)
    heard = b"".join(request + answer for request, answer in traffic)
    for hidden in (x, hashlib.sha256(x).digest(), client_key[1:67]):
        assert not any(s in heard for s in (hidden, hidden.hex().encode(), encode(hidden).encode()))
    first, second = (json.loads(request.split(b"\r\n\r\n")[1]) for request, _ in traffic[1:])
    assert set(first) == {"kty", "crv", "x", "y"} and first["x"] != second["x"]
    tap.serve = answering(traffic[-1][1])
    assert "not with the secret that was enrolled" in vault.stays_locked("wrong-token")


def test_thumbprints_in_other_hashes_and_a_trailing_slash(vault, tang):
    key = json.dumps(private_key(tang, tang.thumbprint))
    for name in ("S1", "S512"):
        vault.add(f"{tang.url}/", jose("jwk", "thp", "-i-", "-a", name, stdin=key))
    assert vault.record()[1][1] == tang.thumbprint.encode()
    vault.unlock()


def test_any_of_a_servers_signing_keys_can_be_the_confirmed_one(vault, tang):
    for thumbprint in (tang.add_key(alg="ES256"), tang.thumbprint):
        vault.add(tang.url, thumbprint)
        assert thumbprint.encode() in vault.path.read_bytes()


@pytest.mark.parametrize("reply", ["YES", "no"])
def test_the_thumbprint_is_confirmed_at_a_terminal(terminal, vault, tang, tmp_path, reply):
    (tmp_path / "key").write_bytes(PASSPHRASE.strip())
    before = vault.path.read_bytes()
    user = terminal("add-key", vault.path, "--tang", tang.url, "-d", tmp_path / "key")
    user.expect(tang.thumbprint)
    user.answer("YES", reply)
    code = user.finish()
    if reply == "YES":
        assert code == 0
        vault.unlock()
    else:
        assert code == 1 and vault.path.read_bytes() == before and tang.requests == 1


@pytest.mark.parametrize("options", [(), ("-q",)], ids=["pipe", "batch"])
def test_an_unconfirmed_server_is_refused(vault, tang, options):
    message = vault.refuses_to_add(tang.url, None, *options, code=1)
    assert "--tang-thumbprint" in message and tang.thumbprint in message


def test_a_wrong_thumbprint_is_refused(vault, tang):
    for wrong in ("A" * 43, tang.exchange_thumbprint, tang.thumbprint[:27]):
        message = vault.refuses_to_add(tang.url, wrong)
        assert f"has the thumbprint {tang.thumbprint}, not {wrong};" in message
        assert message.endswith("(wrong-token)\n")
    for malformed in ("short", "A" * 87, "../" + "A" * 40):
        assert "--tang-thumbprint" in vault.refuses_to_add(tang.url, malformed, code=1)


def test_a_forged_advertisement_is_refused(vault, tang, running, tmp_path):
    forger = running(Tangd(tmp_path / "forger"))
    genuine = public(private_key(tang, tang.thumbprint))
    own = private_key(forger, forger.thumbprint)
    exchange = public(private_key(forger, forger.exchange_thumbprint))
    forged = signed([genuine, exchange], own)
    unsigned = "is not signed by the keys that it lists"
    for cause, advertisement in (
        (unsigned, forged),
        (unsigned, signed([public(own), genuine, exchange], own)),
        # libjose would take this key for a set of keys.
        (unsigned, signed([genuine | {"keys": [public(own)]}, exchange], own)),
        (unsigned, {"payload": forged["payload"], "signatures": []}),
        (unsigned, forged | {"protected": encode(b'{"alg":"none"}'), "signature": ""}),
        ("no valid ECDSA signing key", signed([exchange], own)),
        ("no valid ECMR exchange key", signed([public(own)], own)),
        ("no valid ECMR exchange key", signed([public(own), off_curve(exchange)], own)),
        ("is not a Tang advertisement", b"<html>\x1b[2Jhello</html>"),
    ):
        forger.serve = answering(response(advertisement))
        message = vault.refuses_to_add(forger.url, tang.thumbprint)
        assert cause in message and forger.url in message and "hello" not in message


def test_enrolment_needs_a_server_that_recovers(vault, tang, running):
    other_point = response(public(private_key(tang, tang.thumbprint)))
    for failure in (response(b"", "500 Oops"), other_point):

        def change(answer, failure=failure):
            return answer if b"payload" in answer else failure

        broken = running(Listener(relaying(tang, [], change)))
        vault.refuses_to_add(broken.url, tang.thumbprint)
        assert broken.requests == 2


def test_enrolment_names_a_url_that_leads_nowhere(vault, tang):
    assert "has no advertisement" in vault.refuses_to_add(f"{tang.url}/tang", tang.thumbprint)
    tang.stop()
    assert f"{tang.url} cannot be reached" in vault.refuses_to_add(tang.url, tang.thumbprint)


def test_rotated_keys_unlock_until_they_are_deleted(vault, tang):
    vault.enrol(tang)
    shell.run("/usr/libexec/tangd-rotate-keys", "-d", tang.folder)
    vault.unlock()
    assert f"not {tang.thumbprint};" in vault.refuses_to_add(tang.url, tang.thumbprint)
    (tang.folder / f".{tang.exchange_thumbprint}.jwk").unlink()
    message = vault.stays_locked("wrong-token")
    assert f"{tang.url} does not have the key {tang.exchange_thumbprint}" in message


def test_a_server_that_is_down_leaves_the_passphrase(cli, vault, tang):
    vault.enrol(tang)
    tang.stop()
    assert f"{tang.url} cannot be reached" in vault.stays_locked("token-unreachable")
    cli("open", "--test-passphrase", vault.path, stdin=PASSPHRASE)
    tang.start()
    vault.unlock()


def test_either_of_two_servers_unlocks(vault, tang, running, tmp_path):
    second = running(Tangd(tmp_path / "second"))
    vault.enrol(tang)
    vault.enrol(second)
    for down in (tang, second):
        down.stop()
        vault.unlock()
        down.start()
    tang.stop()
    second.stop()
    message = vault.unlock(code=2).err
    assert tang.url in message and second.url in message


def test_a_key_can_need_a_passphrase_too(cli, vault, tang):
    vault.enrol(tang, "--with-passphrase", *QUICK, stdin=PASSPHRASE + b"second\n")
    vault.unlock(stdin=b"second\n")
    vault.unlock(stdin=b"wrong\n", code=2)
    tang.stop()
    vault.unlock(stdin=b"second\n", code=2)
    cli("open", "--test-passphrase", vault.path, stdin=b"second\n", code=2)


@pytest.mark.parametrize(
    "serve",
    [hang, answering(b"HTTP/1.1 200 OK\r\n\r\n", for_ever=b" ", pause=0.05)],
    ids=["hanging", "dripping"],
)
def test_a_slow_server_is_given_up(vault, tang, serve):
    vault.enrol(tang)
    tang.serve = serve
    message = vault.stays_locked("token-unreachable", "--token-timeout", "1")
    assert f"{tang.url} did not answer within 1s" in message


@pytest.mark.slow
def test_a_silent_name_server_is_given_up(boot):
    """Were the program killed instead, the message would not have the URL."""
    script = f"""
        ip link set lo up
        printf 'nameserver 127.0.0.1\\noptions timeout:30\\n' >resolv.conf
        cp --remove-destination resolv.conf /etc
        socat -u UDP-RECV:53,bind=127.0.0.1 CREATE:queries &
        trap "kill $!" EXIT
        until [ -e queries ]; do sleep 0.1; done
        bcryptsetup format vault --size 1M --sparse {" ".join(QUICK)} <<<secret
        bcryptsetup add-key vault --tang http://tang.test --token-timeout 1 <<<secret
    """
    message = boot("native").run(script, code=2).err
    assert "http://tang.test did not answer within 1s" in message


def test_senseless_answers_are_named_and_not_quoted(vault, tang, bystander):
    vault.enrol(tang)
    point = public(private_key(tang, tang.exchange_thumbprint))
    small = public(json.loads(jose("jwk", "gen", "-i", '{"alg": "ECMR", "crv": "P-256"}')))
    zero = encode(bytes(66))
    ok, chunk = b"HTTP/1.1 200 OK\r\n", b"400\r\n" + b" " * KIB + b"\r\n"
    moved = f"Location: {bystander.url}/hello\r\n"
    bomb = gzip.compress(json.dumps(point).encode() + b" " * KIB * KIB)
    cases = {
        "redirect": [answering(response(b"", f"{n} hello", moved)) for n in (301, 302, 307, 308)],
        "HTTP status 500": [answering(response(b"hello", "500 hello"))],
        "more than 64 KiB": [
            answering(response(b" " * 64 * KIB)),
            answering(ok + b"\r\n", for_ever=b" " * KIB),
            answering(ok + b"Transfer-Encoding: chunked\r\n\r\n", for_ever=chunk),
            answering(ok, for_ever=b"Hello: hello\r\n"),
        ],
        "not a point": [
            *(answering(response(body)) for body in (b"", b"\x1b[2Jhello\n", b"[" * 60000)),
            *(answering(response(key)) for key in (off_curve(point), small)),
            answering(response(point | {"x": zero, "y": zero})),
            answering(response(bomb, headers="Content-Encoding: gzip\r\n")),
        ],
        "cannot be reached": [answering(x) for x in (b"", b"hello\n", response(point)[:-9])],
    }
    for cause, servers in cases.items():
        for tang.serve in servers:
            message = vault.stays_locked("token-unreachable")
            assert cause in message and tang.url in message and "hello" not in message


def test_an_answer_just_within_the_limit_is_taken(vault, tang, running):
    def pad(answer):
        whole = b"HTTP/1.1 200 OK\r\n\r\n" + answer.split(b"\r\n\r\n")[1]
        return whole.ljust(size)

    size = 64 * KIB
    vault.add(running(Listener(relaying(tang, [], pad))).url, tang.thumbprint)
    size += 1
    assert "more than 64 KiB" in vault.stays_locked("token-unreachable")


def test_https_needs_a_trusted_certificate(vault, tang, running, tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=hello"
    name = ("-addext", "subjectAltName=IP:127.0.0.1")
    shell.run("openssl", *request.split(), *name, "-out", certificate, "-keyout", key)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    traffic = []

    def serve(connection):
        with context.wrap_socket(connection, server_side=True) as secure:
            relaying(tang, traffic)(secure)

    url = running(Listener(serve)).url.replace("http", "https")
    assert "TLS certificate that is not trusted" in vault.refuses_to_add(url, tang.thumbprint)
    assert not traffic
    vault.add(url, tang.thumbprint, env={"CURL_CA_BUNDLE": certificate})
    vault.unlock(env={"CURL_CA_BUNDLE": certificate})
    assert "TLS certificate that is not trusted" in vault.stays_locked("token-unreachable")


def test_proxy_variables_count_and_netrc_does_not(vault, tang, running, tmp_path):
    traffic = []
    proxy = running(Listener(relaying(tang, traffic)))
    (tmp_path / ".netrc").write_text("default login me password private\n")
    env = {"http_proxy": proxy.url, "HOME": tmp_path}
    vault.enrol(tang, env=env)
    vault.unlock(env=env | {"no_proxy": "127.0.0.1"})
    assert (proxy.requests, tang.requests) == (2, 3)
    assert not any(b"authorization" in request.lower() for request, _ in traffic)


def bad_urls(server, folder):
    host = server.url.removeprefix("http://")
    return [
        *(f"file://{folder}", f"ftp://{host}", f"gopher://{host}/_x", host, "http://"),
        *(f"http://user:secret@{host}", f"http://{host}/?x", f"http://{host}/#x"),
        *(f"http://{host}/a b", f"http://{host}/\r\nX: y", f"http://{host}/\x1b[2J"),
        f"http://{host}/".ljust(513, "a"),
    ]


def test_a_bad_url_is_refused_at_enrolment(vault, bystander, tmp_path):
    for url in bad_urls(bystander, tmp_path):
        message = vault.refuses_to_add(url, "A" * 43, code=1)
        assert "--tang" in message and "\x1b" not in message
    unclosed = bystander.url.replace("//", "//[")
    assert "malformed URL" in vault.refuses_to_add(unclosed, "A" * 43)


def test_a_planted_url_is_never_fetched(cli, vault, tang, bystander, tmp_path):
    vault.enrol(tang)
    genuine = vault.path.read_bytes()
    for url in bad_urls(bystander, tmp_path):
        vault.path.write_bytes(genuine)
        vault.plant(url=url.encode())
        message = vault.unlock(code=2).err
        assert "Tang server" not in message and "\x1b" not in message
    assert tang.requests == 2
    cli("open", "--test-passphrase", vault.path, stdin=PASSPHRASE)


def test_a_record_that_was_altered_opens_nothing(vault, tang, running):
    vault.enrol(tang)
    tap = running(Listener(relaying(tang, [])))
    vault.plant(url=tap.url.encode())
    assert vault.unlock(code=4).err.endswith("(damaged-lock)\n")
    assert tap.requests == 1


@pytest.mark.parametrize("field", ["server_key", "client_key"])
def test_a_planted_point_off_the_curve_is_not_sent(vault, tang, field):
    vault.enrol(tang)
    vault.plant(**{field: b"\4" + b"\1" * 132})
    assert "not a point of its curve" in vault.stays_locked("wrong-token")
    assert tang.requests == 2
