// SPDX-License-Identifier: GPL-2.0-or-later
// What keeps the page from reading a volume's data: steps 1, 2 and 4 of format-spec/reading.md.
import { equalBytes } from "@noble/ciphers/utils.js";
import type { Disk } from "../disk";
import { Problem } from "../problem";
import { type Band, findBands } from "./bands";
import { cipherString } from "./cipher_spec";
import { Flag, type Header, Kind, renews } from "./header";
import { isPartlyErased, type Metadata, nameVolume } from "./metadata";
import { notAVolume } from "./other_formats";
import { ON_LINUX, refusal } from "./refusals";
import { canDecrypt } from "./sectors";
import { authenticAmong, type Unlocked } from "./unlock";

/** Why no band is valid. */
export async function whyNoVolume(bands: Band[], disk: Disk): Promise<unknown> {
  const some = (status: Band["status"]) => bands.some((band) => band.status === status);
  if (some("newer")) return refusal("unsupported-version");
  if (some("unsupported")) return refusal("unsupported-feature");
  if (some("invalid")) return refusal("invalid-header");
  if (some("damaged")) return refusal("damaged-header");
  return bands.find((band) => band.error)?.error ?? notAVolume(disk);
}

export function requireKeys(metadata: Metadata): void {
  const { valid } = metadata;
  if (valid.every((header) => header.kind === Kind.swap)) throw refusal("keyless");
  if (valid.every((header) => header.keyless)) throw refusal("erased");
  if (isPartlyErased(metadata)) throw refusal("partly-erased");
}

export function isDetached(header: Header, metadata: Metadata): boolean {
  return metadata.backup || header.kind === Kind.headerFile;
}

/**
 * Refuses before a key is asked for, or derived. No header is authenticated yet, so one forged or
 * stale band must not be enough: each that could turn out to decide has to have an obstacle.
 */
export function refuseEarly(metadata: Metadata, obstacleOf: (h: Header) => Problem | undefined) {
  const live = metadata.valid.filter((header) => header.hasKeys);
  if (live.length > 0 && live.every(obstacleOf)) throw obstacleOf(live[0]);
}

export function wrongKind(header: Header, metadata: Metadata, data?: Disk): Problem | undefined {
  if (isDetached(header, metadata) === (data !== undefined)) return undefined;
  return new Problem(
    "wrong-kind",
    data
      ? "The first file is a whole volume, and not a header file. Choose it by itself."
      : "This file is only a volume's header. Choose the file that holds its data too.",
  );
}

/** `data` is left out while it is not known. */
export function dataObstacle(header: Header, data?: Disk): Problem | undefined {
  if (header.conversion) return refusal("converting");
  if (header.flags & Flag.unfinished) return refusal("unfinished");
  if (data && data.size < header.dataEnd) return refusal("truncated");
  const lacking = (what: string) =>
    new Problem("unsupported-cipher", `This volume ${what}. ${ON_LINUX}`);
  if (header.integrity) return lacking("has integrity protection, which this page cannot check");
  if (header.spec && !canDecrypt(header.spec)) {
    return lacking(`uses the cipher ${cipherString(header.spec)}, which this page lacks`);
  }
  return undefined;
}

/** A backup from before a re-encryption would decrypt the data to garbage. */
export async function requireCurrentBackup({ header, keys }: Unlocked, data: Disk): Promise<void> {
  const found = await findBands(data);
  const ours = (other: Header) => equalBytes(other.volumeId, header.volumeId);
  const converting = found.bands.some(
    (band) =>
      ["valid", "unsupported"].includes(band.status) && ours(band.header) && band.header.conversion,
  );
  const there = nameVolume(found)?.reference;
  const rekeyed =
    there &&
    ours(there) &&
    renews(there, header) &&
    (await authenticAmong([there], keys)).length === 0;
  if (converting || rekeyed) throw refusal("outdated-backup");
}
