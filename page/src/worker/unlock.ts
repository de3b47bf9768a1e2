// SPDX-License-Identifier: GPL-2.0-or-later
// From the files that the user chose to an open file system.
import type { Bytes } from "../disk";
import { openFileSystem } from "../filesystem";
import { Problem } from "../problem";
import { findVolume, type Secret } from "../volume";
import { MAX_FILE } from "../volume/candidates";
import { fileDisk } from "./files";
import type { Key, Source } from "./protocol";
import { decodeText } from "./text";

export async function inspect(file: File) {
  const { label, detached } = await findVolume(fileDisk(file));
  return { label, detached };
}

export async function unlock(
  { data, header }: Source,
  key: Key,
  report: (progress: { done: number; total: number }) => void,
) {
  const secret = await readSecret(key);
  const locked = await findVolume(fileDisk(header ?? data));
  const volume = await locked.unlock(secret, header && fileDisk(data), (done, total) =>
    report({ done, total }),
  );
  return { volume, fileSystem: await openFileSystem(volume.cleartext) };
}

async function readSecret(key: Key): Promise<Secret> {
  if (key.kind === "shares") {
    const texts = key.text.trim() ? [key.text] : [];
    for (const file of key.files) texts.push(decodeText(await readKeyFile(file)));
    return { kind: "shares", texts };
  }
  const factor = key.factor && (await readKeyFile(key.factor));
  return key.kind === "passphrase"
    ? { kind: "passphrase", text: key.text, factor }
    : { kind: "key-file", bytes: await readKeyFile(key.file), factor };
}

async function readKeyFile(file: File): Promise<Bytes> {
  const refuse = (why: string) => new Problem("bad-key-file", `“${file.name}” ${why}`);
  if (file.size === 0) throw refuse("is empty, so it is not a key. Choose another file.");
  if (file.size > MAX_FILE) {
    throw refuse("is larger than 8 MiB, so it is not a key. Choose another file.");
  }
  try {
    return await fileDisk(file).read(0, file.size);
  } catch {
    throw refuse("cannot be read. It may have been unplugged or changed; choose it again.");
  }
}
