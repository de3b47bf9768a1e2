// SPDX-License-Identifier: GPL-2.0-or-later
// Which KDF profiles to try, in what order: format-spec/reading.md, step 3.
import { asString } from "../decode";
import { type Header, Kdf, type Profile } from "./header";

const DOUBTFUL_WORK = 2 ** 23;
const DOUBTFUL_MEMORY = 2 ** 20;

/** An unlisted algorithm is never computed, so it costs nothing. */
function cost({ algorithm, iterations, memory, lanes }: Profile) {
  return Object.values(Kdf).includes(algorithm)
    ? { work: iterations * Math.max(1, memory, 256 * lanes), memory }
    : { work: 0, memory: 0 };
}

/** The groups go from the most holders to the fewest. A forged band can add little work. */
export function planProfiles(valid: Header[]): { groups: Profile[][]; leftOut: boolean } {
  const voters = valid.filter((header) => !header.keyless);
  const holds = (header: Header, id: string) => header.profiles.some((p) => asString(p.raw) === id);
  const distinct = new Map(voters.flatMap((h) => h.profiles).map((p) => [asString(p.raw), p]));
  const ranked = [...distinct]
    .map(([id, profile]) => {
      const holders = voters.filter((header) => holds(header, id)).length;
      const doubtful = 2 * holders < voters.length || (holders === 1 && voters.length === 2);
      return { profile, holders, doubtful, ...cost(profile) };
    })
    .sort((a, b) => b.holders - a.holders || a.work - b.work);

  const agreed = ranked.filter((entry) => !entry.doubtful);
  const maxMemory = Math.max(DOUBTFUL_MEMORY, ...agreed.map((entry) => entry.memory));
  let allowance = Math.max(DOUBTFUL_WORK, 2 * agreed.reduce((sum, entry) => sum + entry.work, 0));
  const groups = new Map<number, Profile[]>();
  let leftOut = false;
  for (const { profile, holders, doubtful, work, memory } of ranked) {
    if (doubtful && (work > allowance || memory > maxMemory)) {
      leftOut = true;
      continue;
    }
    if (doubtful) allowance -= work;
    groups.set(holders, [...(groups.get(holders) ?? []), profile]);
  }
  return { groups: [...groups.values()], leftOut };
}
