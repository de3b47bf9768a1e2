// SPDX-License-Identifier: GPL-2.0-or-later
import { concatBytes } from "@noble/ciphers/utils.js";
import type { Bytes } from "../disk";
import type { Entry, RegularFile } from "../filesystem";
import { visible } from "./names";
import { pictureType } from "./pictures";
import type { Preview } from "./protocol";
import { decodeText } from "./text";

const MAX_TEXT_BYTES = 200_000;
const MAX_PICTURE_BYTES = 50_000_000;

const none = (reason: string): Preview => ({ kind: "none", reason });

async function readStart(file: RegularFile, limit: number): Promise<Bytes> {
  const pieces = [];
  for await (const piece of file.read(limit)) pieces.push(piece);
  return concatBytes(...pieces) as Bytes;
}

export async function preview(entry: Entry): Promise<Preview> {
  if (entry.kind === "special") return none(entry.reason);
  if (entry.kind === "link") return none(`This is a link to “${visible(await entry.target())}”.`);
  if (entry.kind === "folder") return none("This is a folder.");
  if (entry.size === 0) return none("This file is empty.");

  const type = pictureType(entry.name);
  if (type) {
    if (entry.size > MAX_PICTURE_BYTES) {
      return none("Pictures larger than 50 MB have no preview. Save it to look at it.");
    }
    return { kind: "picture", bytes: await readStart(entry, entry.size), type };
  }
  const bytes = await readStart(entry, MAX_TEXT_BYTES);
  const text = decodeText(bytes);
  if (text.includes("\0") || text.startsWith("%PDF-")) {
    return none("This kind of file has no preview. Save it to open it in another program.");
  }
  return { kind: "text", text, shownBytes: bytes.length };
}
