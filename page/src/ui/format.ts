// SPDX-License-Identifier: GPL-2.0-or-later
// Sizes, dates and counts, in the user's own notation.

const UNITS = ["kB", "MB", "GB", "TB", "PB"];
const short = new Intl.NumberFormat(undefined, { maximumSignificantDigits: 3 });
const dates = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export function count(number: number, one: string, many = `${one}s`): string {
  return `${number.toLocaleString()} ${number === 1 ? one : many}`;
}

export function formatSize(bytes: number): string {
  if (bytes < 1000) return count(bytes, "byte");
  const power = Math.min(Math.floor(Math.log10(bytes) / 3), UNITS.length);
  return `${short.format(bytes / 1000 ** power)} ${UNITS[power - 1]}`;
}

export function formatDate(time: number | undefined): string {
  return time === undefined ? "" : dates.format(time);
}
