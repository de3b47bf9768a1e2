// SPDX-License-Identifier: GPL-2.0-or-later
// Step 2 of format-spec/reading.md: which volume the bands are of, and their health.
import { equalBytes } from "@noble/ciphers/utils.js";
import type { Band, Bands } from "./bands";
import { MIB } from "./bytes";
import { bandOffsets, type Header, State } from "./header";

/** All that is known of a volume without a key. None of it is authenticated. */
export interface Metadata extends Bands {
  /** The volume's valid headers. */
  valid: Header[];
  /** Those, and its headers with an unknown feature. */
  headers: Header[];
  reference: Header;
  backup: boolean;
}

/** Undefined if no header is valid. */
export function nameVolume(found: Bands): Metadata | undefined {
  const validBands = found.bands.filter((band) => band.status === "valid");
  if (validBands.length === 0) return undefined;
  const headersOf = (named: Band, ...statuses: Band["status"][]) =>
    found.bands
      .filter((band) => statuses.includes(band.status))
      .map((band) => band.header)
      .filter((header) => equalBytes(header.volumeId, named.header.volumeId));

  const [first, second] = validBands;
  const outvoted =
    first.offset === 0 &&
    second?.offset === MIB &&
    headersOf(second, "valid").length > headersOf(first, "valid").length;
  const named = outvoted ? second : first;
  const valid = headersOf(named, "valid");
  const copies = (header: Header) => valid.filter((h) => h.content === header.content).length;
  return {
    ...found,
    valid,
    headers: headersOf(named, "valid", "unsupported"),
    reference: [...valid].sort(
      (a, b) => Number(b.sequence - a.sequence) || copies(b) - copies(a),
    )[0],
    backup: valid.some((header) => header.marked),
  };
}

export function isPartlyErased({ valid }: Metadata): boolean {
  const live = valid.filter((header) => header.hasKeys);
  const ended = valid.filter(
    (header) => header.state !== State.live && live.every((h) => header.sequence >= h.sequence),
  );
  return live.length > 0 && ended.length >= live.length;
}

/** The valid headers whose bands are whole. */
export function wholeHeaders({ bands, valid }: Metadata): Header[] {
  return valid.filter((header) => bands.some((band) => band.header === header && band.intact));
}

/** Whether some position's lock sector is damaged in every band. */
export function lacksLockSector({ reference, lockSectors }: Metadata): boolean {
  return reference.lockDigests.some(
    (digest, at) => !lockSectors.some((s) => s.digest === digest && s.positions.has(at)),
  );
}

export type Health = "good" | "stale" | "damaged";

/** The health of the four bands, once the volume is unlocked. */
export function health(metadata: Metadata, deciding: Header, authentic: Header[]): Health[] {
  const whole = wholeHeaders(metadata);
  return (metadata.backup ? bandOffsets(4 * MIB) : deciding.bandOffsets).map((offset) => {
    const header = whole.find((h) => h.bandOffset === BigInt(offset));
    if (header?.content === deciding.content) return "good";
    return header && authentic.includes(header) ? "stale" : "damaged";
  });
}
