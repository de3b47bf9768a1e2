// SPDX-License-Identifier: GPL-2.0-or-later
// Reads all of a file system for the tests. A failure that is not a Problem is thrown.
import { createHash } from "node:crypto";
import type { Disk } from "../../page/src/disk";
import { type Entry, type Folder, openFileSystem } from "../../page/src/filesystem";
import { Problem } from "../../page/src/problem";

interface Report {
  problem?: string;
  reason?: string;
  [field: string]: unknown;
}

async function noteProblem<T extends Report>(report: T, action: () => Promise<void>) {
  try {
    await action();
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    Object.assign(report, { problem: error.message, code: error.code });
  }
  return report;
}

/** Reads at most `limit` bytes of each file. The root's path is "". */
export function walk(disk: Disk, limit?: number) {
  const entries: Report[] = [];

  async function visitAll(folder: Folder, prefix: string) {
    for (const entry of await folder.list()) await visit(entry, prefix + entry.name);
  }

  async function visit(entry: Entry, path: string) {
    const report: Report = { path, kind: entry.kind, modified: entry.modified };
    entries.push(report);
    const hash = createHash("sha256");
    let received = 0;
    await noteProblem(report, async () => {
      if (entry.kind === "folder") await visitAll(entry, path && `${path}/`);
      if (entry.kind === "special") report.reason = entry.reason;
      if (entry.kind === "link") hash.update(await entry.target());
      if (entry.kind !== "file") return;
      report.size = entry.size;
      for await (const piece of entry.read(limit)) {
        hash.update(piece);
        received += piece.length;
        piece.fill(0xa5); // It is ours, so this must harm nothing.
      }
      if (received !== Math.min(entry.size, limit ?? Infinity)) {
        throw new Error(`${path}: ${received} bytes of ${entry.size}`);
      }
    });
    Object.assign(report, { received, sha256: hash.digest("hex") });
  }

  const report: Report & { entries: Report[] } = { entries };
  return noteProblem(report, async () => {
    const { type, warnings, root } = await openFileSystem(disk);
    Object.assign(report, { type, warnings });
    await visit(root, "");
  });
}
