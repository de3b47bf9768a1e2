// SPDX-License-Identifier: GPL-2.0-or-later
import { Problem } from "../problem";
import { fold } from "./names";
import { MAX_SEARCH_RESULTS, type SearchProgress } from "./protocol";
import { type Node, walk } from "./tree";

/** Damaged folders that share their contents can make a small volume look endless. */
const MAX_EXAMINED = 2_000_000;
const REPORT_MS = 150;

/** Reports the entries below `top` whose names contain `query`. */
export async function search(
  top: Node,
  query: string,
  signal: AbortSignal,
  report: (progress: SearchProgress) => void,
): Promise<"complete" | "capped"> {
  const wanted = fold(query);
  const progress: SearchProgress = { found: [], examined: 0, unreadableFolders: 0 };
  let matches = 0;
  let reported = performance.now();
  try {
    for await (const { children, damage } of walk(top, signal)) {
      if (damage) progress.unreadableFolders++;
      for (const { item } of children) {
        if (++progress.examined > MAX_EXAMINED) {
          throw new Problem(
            "too-many",
            "The search stopped at its limit of 2 million names. Look through the folders instead.",
          );
        }
        if (!fold(item.name).includes(wanted)) continue;
        if (++matches > MAX_SEARCH_RESULTS) return "capped";
        progress.found.push(item);
      }
      if (performance.now() - reported > REPORT_MS) {
        report(progress);
        progress.found = [];
        reported = performance.now();
      }
    }
    return "complete";
  } finally {
    report(progress);
  }
}
