// SPDX-License-Identifier: GPL-2.0-or-later
// From a secret's factors to `k`: format-spec/keys.md.
import { concatBytes } from "@noble/ciphers/utils.js";
import { argon2id } from "hash-wasm";
import type { Bytes } from "../disk";
import { Problem } from "../problem";
import { view } from "./bytes";
import { Kdf, type Profile } from "./header";
import { digest, spend } from "./primitives";
import { refusal } from "./refusals";

/** The most that hash-wasm's WebAssembly module can grow to. */
const MAX_ARGON2_MIB = 2048;

/** Rejects with a Problem if this browser cannot compute the profile. */
export async function derive(profile: Profile, factors: Bytes[]): Promise<Bytes> {
  const fields = factors.flatMap((factor) => {
    const length = new Uint8Array(8);
    view(length).setUint32(0, factor.length, true);
    return [length, factor];
  });
  const input = await spend(concatBytes(...fields), (joined) => digest("SHA-512", joined));
  return spend(input, (password) => {
    if (profile.algorithm === Kdf.pbkdf2) return pbkdf2(password, profile);
    if (profile.algorithm === Kdf.argon2id) return argon2(password, profile);
    throw refusal("unsupported-feature");
  });
}

async function pbkdf2(password: Bytes, { salt, iterations }: Profile): Promise<Bytes> {
  const key = await crypto.subtle.importKey("raw", password, "PBKDF2", false, ["deriveBits"]);
  const options = { name: "PBKDF2", hash: "SHA-512", salt, iterations };
  return new Uint8Array(await crypto.subtle.deriveBits(options, key, 512));
}

async function argon2(password: Bytes, profile: Profile): Promise<Bytes> {
  try {
    return (await argon2id({
      password,
      salt: profile.salt,
      iterations: profile.iterations,
      memorySize: profile.memory,
      parallelism: profile.lanes,
      hashLength: 64,
      outputType: "binary",
    })) as Bytes;
  } catch (error) {
    // hash-wasm ignores a failure to grow its memory, and then makes a view that is out of range.
    if (!(error instanceof RangeError)) throw refusal("no-webassembly");
    const mib = Math.ceil(profile.memory / 1024);
    const [limit, remedy] =
      mib < MAX_ARGON2_MIB
        ? ["this browser can give", "close other programs, try another computer"]
        : ["this page can use in any browser", "open the volume on Linux"];
    throw new Problem(
      "no-memory",
      `One of this volume's keys needs ${mib} MiB of memory, more than ${limit}. If you meant ` +
        `that key, ${remedy}, or use a recovery key; if not, check what you entered.`,
    );
  }
}
