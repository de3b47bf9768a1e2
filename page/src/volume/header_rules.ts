// SPDX-License-Identifier: GPL-2.0-or-later
// The rules of format-spec/header.md and conversion.md, which make a header valid.
import { isZero, MIB } from "./bytes";
import { Flag, type Header, Kdf, Kind, Operation, type Profile, State } from "./header";

const BIG_MIB = BigInt(MIB);
const MAX_SIZE = 1n << 62n;
const SECTOR_SIZES = [512, 1024, 2048, 4096];

const within = <T>(low: T, value: T, high: T) => low <= value && value <= high;

export function obeysRules(header: Header, deviceSize: number): boolean {
  return (
    fieldsAreListed(header) &&
    bandsFit(header, deviceSize) &&
    dataFits(header) &&
    wipesFit(header) &&
    header.profiles.every((profile) => profileIsBounded(profile, header.relaxed)) &&
    (header.keyless ? holdsNoKeys(header) : header.profiles.length > 0) &&
    (header.kind === Kind.swap ? choosesOnlySize(header) : header.spec !== undefined) &&
    conversionFits(header)
  );
}

/** Rules 1 and 8. */
function fieldsAreListed(header: Header): boolean {
  const { raw, flags } = header;
  const reserved = [
    raw.subarray(248, 256),
    raw.subarray(header.conversion ? 422 : 384, 1024),
    raw.subarray(3072, 4096),
    raw.subarray(4124, 4128),
  ];
  return (
    within(1, header.kind, 3) &&
    within(1, header.state, 3) &&
    header.integrity <= 1 &&
    (header.relaxed || (flags < 8 && isZero(...reserved))) &&
    header.label !== undefined &&
    within(1n, header.sequence, (1n << 63n) - 1n) &&
    (!(flags & Flag.adopted) || header.kind === Kind.headerFile)
  );
}

/** Rules 2 and 3. */
function bandsFit(header: Header, deviceSize: number): boolean {
  const size = header.volumeSize;
  return (
    (header.kind === Kind.headerFile
      ? size === 4n * BIG_MIB
      : size % BIG_MIB === 0n && within(5n * BIG_MIB, size, MAX_SIZE)) &&
    header.bandOffsets.includes(Number(header.bandOffset)) &&
    (!header.marked || (header.kind === Kind.attached && deviceSize < 5 * MIB))
  );
}

/** Rules 4 to 7. */
function dataFits(header: Header): boolean {
  const { dataOffset, dataSize, dataEnd, cleartextSize, flags } = header;
  const sector = BigInt(header.sectorSize);
  return (
    SECTOR_SIZES.includes(header.sectorSize) &&
    [512, header.sectorSize].includes(header.ivUnit) &&
    (header.ivOffset * 512n) % sector === 0n &&
    dataOffset % 512n === 0n &&
    [dataSize, cleartextSize].every((size) => size > 0n && size % sector === 0n) &&
    dataEnd <= MAX_SIZE &&
    (header.kind === Kind.headerFile ||
      (dataOffset >= 2n * BIG_MIB && dataEnd <= header.volumeSize - 2n * BIG_MIB)) &&
    (header.integrity
      ? cleartextSize <= dataSize && !(flags & Flag.discards)
      : cleartextSize === dataSize && !(flags & Flag.unfinished))
  );
}

/** Rule 9. Bands 0 and 1 lie before the data, so only the last two can be overlapped. */
function wipesFit({ wipes, kind, dataEnd, volumeSize }: Header): boolean {
  const used = wipes.slice(0, wipes.findLastIndex(({ start, length }) => start || length) + 1);
  return used.every(({ start, length }, index) => {
    const floor = index ? used[index - 1].start + used[index - 1].length : dataEnd;
    return (
      kind === Kind.attached &&
      start % BIG_MIB === 0n &&
      [BIG_MIB, 2n * BIG_MIB].includes(length) &&
      within(floor, start, MAX_SIZE) &&
      (start >= volumeSize || start + length <= volumeSize - 2n * BIG_MIB)
    );
  });
}

/** Rule 10. */
function profileIsBounded(profile: Profile, relaxed: boolean): boolean {
  const { algorithm, iterations, memory, lanes } = profile;
  if (!relaxed && !isZero(profile.raw.subarray(16, 32))) return false;
  if (algorithm === Kdf.pbkdf2) return within(1000, iterations, 2 ** 27) && !memory && !lanes;
  if (algorithm !== Kdf.argon2id) return relaxed && algorithm !== 0;
  return (
    within(1, lanes, 16) &&
    within(8 * lanes, memory, 2 ** 22) &&
    within(1, iterations * memory, 2 ** 27)
  );
}

/** Rule 11. */
function holdsNoKeys({ raw, carried, tokens, profiles }: Header): boolean {
  return (
    !carried &&
    !tokens &&
    profiles.length === 0 &&
    isZero(raw.subarray(48, 80), raw.subarray(288, 320), raw.subarray(4096))
  );
}

/** Rule 12. */
function choosesOnlySize(header: Header): boolean {
  return (
    header.state === State.live &&
    isZero(header.raw.subarray(256, 264), header.raw.subarray(272, 288)) &&
    header.sectorSize === 512 &&
    header.dataOffset === 2n * BIG_MIB &&
    header.dataEnd === header.volumeSize - 2n * BIG_MIB
  );
}

const STAGES: [kind: number, operation: number, steps: number[], tailOnly: boolean][] = [
  [Kind.attached, Operation.encrypt, [1], true],
  [Kind.attached, Operation.encrypt, [3], false],
  [Kind.attached, Operation.decrypt, [1], false],
  [Kind.attached, Operation.decrypt, [3], true],
  [Kind.attached, Operation.takeOver, [1], true],
  [Kind.attached, Operation.handOver, [1], false],
  [Kind.attached, Operation.handOver, [1], true],
  [Kind.attached, Operation.reencrypt, [1, 2, 3], false],
  [Kind.headerFile, Operation.encrypt, [1, 3], false],
  [Kind.headerFile, Operation.decrypt, [1, 3], false],
  [Kind.headerFile, Operation.reencrypt, [1, 2, 3], false],
];

/** The page reads no half-converted data, but which headers are valid decides which one is used. */
function conversionFits(header: Header): boolean {
  const { conversion, raw, dataOffset } = header;
  if (!conversion) return true;
  const { operation, step, flags, sectorSize, spec } = conversion;
  const stageIsListed = STAGES.some(
    ([kind, listed, steps, tailOnly]) =>
      kind === header.kind &&
      listed === operation &&
      steps.includes(step) &&
      tailOnly === Boolean(flags & 1),
  );
  const newFormFits =
    operation === Operation.reencrypt
      ? SECTOR_SIZES.includes(sectorSize) &&
        header.cleartextSize % BigInt(sectorSize) === 0n &&
        spec !== undefined &&
        spec.mode !== "adiantum"
      : isZero(raw.subarray(408, 422));
  const placeFits =
    header.kind === Kind.headerFile
      ? operation === Operation.reencrypt || dataOffset === 0n
      : operation !== Operation.encrypt ||
        (dataOffset === 2n * BIG_MIB && header.dataEnd <= header.volumeSize - 4n * BIG_MIB);
  return (
    header.state === State.live &&
    !header.integrity &&
    !(header.flags & Flag.adopted) &&
    isZero(raw.subarray(320, 384)) &&
    !header.marked &&
    flags < 4 &&
    stageIsListed &&
    newFormFits &&
    placeFits &&
    (operation > Operation.decrypt || header.spec?.mode !== "adiantum")
  );
}
