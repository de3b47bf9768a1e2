# SPDX-License-Identifier: CC0-1.0
"""The worked example: every value between a passphrase and a sector."""

from key_cases import RECOVERY, SHARED, nth_share
from model import BASE, KEY, LOCK, PASSPHRASE, cleartext
from sectors import encrypt, with_cipher
from writer import derive, kdf_input, key_text, sha256


def table(values: dict[str, bytes | str]) -> str:
    lines = []
    for name, value in values.items():
        text = value if isinstance(value, str) else value.hex()
        width = len(text) if isinstance(value, str) else 64
        for at in range(0, len(text), width):
            lines.append(f"{'' if at else name:22}{text[at : at + width]}")
    return "```\n" + "\n".join(lines) + "\n```"


def example() -> str:
    header, k = BASE.header(0), derive(KEY.factors, BASE.profiles[0])
    ((position, lock),) = BASE.locks().items()
    sealed, data, essiv_key = BASE.unsealed(), cleartext(BASE), sha256(BASE.volume_key)
    ecb = with_cipher(BASE, "aes-ecb", 32).with_volume_key(essiv_key)
    fields = {f"header[{at}:{at + 32}]": header[at : at + 32] for at in range(0, 320, 32)}
    sections: dict[str, dict[str, bytes | str]] = {
        "Band 0 starts with these bytes. The volume has 5 MiB, of which two sectors are data.": {
            **fields,
            "profile 0": header[1024:1088],
        },
        f"The passphrase is `{PASSPHRASE.decode()}`. Profile 0 is PBKDF2 with 1000 iterations.": {
            "input": kdf_input(KEY.factors),
            "lock key": k[:32],
            "check key": k[32:63],
            "start": f"0x{k[63]:02x} mod 64 = {k[63] % 64}",
        },
        f"The lock is at position {position}, which is offset {LOCK} of each band.": {
            "nonce": lock[:12],
            "check": lock[12:28],
            "box[0:32]": lock[28:60],
            "tag": lock[284:],
            "master key": BASE.master,
        },
        "The MAC key gives `header[48:80]` above, and the sealing key opens the sealed area.": {
            "volume_id": BASE.raw("volume_id"),
            "MAC key": BASE.subkey("header mac"),
            "sealing key": BASE.subkey("seal"),
            "integrity key": BASE.subkey("integrity"),
            "journal key": BASE.subkey("integrity journal"),
            "volume key": sealed[:32],
            "slot 0": sealed[128:224],
        },
        "The cipher is `aes-cbc-essiv:sha256`. Sector 1 lies at offset 2,097,664 and starts so.": {
            "H(K)": essiv_key,
            "IV": encrypt(ecb, (1).to_bytes(16, "little")),
            "ciphertext": encrypt(BASE, data)[512:544],
            "cleartext": data[512:544],
        },
        "The vector `recovery-key` has this key.": {
            "20 bytes": RECOVERY,
            "text": key_text("BCRK", RECOVERY),
        },
        "The vector `shares-1-2-3` has these shares, with a threshold of 3.": {
            "20 bytes": SHARED,
            **{f"share {x}": nth_share(x) for x in (1, 2, 3)},
        },
    }
    head = "<!-- SPDX-License-Identifier: CC0-1.0 -->\n# A worked example\n\n"
    head += "This follows the [vector](README.md) `passphrase` from its header to its data."
    body = (f"{text}\n\n{table(values)}" for text, values in sections.items())
    return "\n\n".join([head, *body]) + "\n"
