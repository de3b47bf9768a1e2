// SPDX-License-Identifier: GPL-2.0-or-later
// What the page and its worker say to each other.
import type { Bytes } from "../disk";
import type { Entry } from "../filesystem";

/** An entry as the page sees it. The worker finds it again by its parent and its index there. */
export interface Item {
  kind: Entry["kind"];
  name: string;
  size?: number;
  modified?: number;
  parent?: Item;
  index: number;
}

export interface Source {
  data: File;
  header?: File;
}

export type Key =
  | { kind: "passphrase"; text: string; factor?: File }
  | { kind: "key-file"; file: File; factor?: File }
  | { kind: "shares"; text: string; files: File[] };

export interface Unlocked {
  label: string;
  fileSystem: string;
  warnings: string[];
  root: Item;
}

export type Preview =
  | { kind: "text"; text: string; shownBytes: number }
  | { kind: "picture"; bytes: Bytes; type: string }
  | { kind: "none"; reason: string };

/** Something to tell the user about one entry. */
export interface Remark {
  path: string;
  text: string;
}

export interface SavePlan {
  size: number;
  omitted: Remark[];
  renamed: Remark[];
}

export interface SearchProgress {
  /** Those since the last report. */
  found: Item[];
  examined: number;
  unreadableFolders: number;
}

/** Each call's argument, its result, and what it reports on the way. */
export interface Calls {
  inspect: [File, { label: string; detached: boolean }, never];
  unlock: [{ source: Source; key: Key }, Unlocked, { done: number; total: number }];
  list: [Item, Item[], never];
  search: [string, "complete" | "capped", SearchProgress];
  preview: [Item, Preview, never];
  /** Of a file, or of a folder as a ZIP. There is one save at a time. */
  beginSave: [Item, SavePlan, never];
  nextPiece: [undefined, Bytes | undefined, never];
}

export type Request =
  { id: number; call: keyof Calls; argument: unknown } | { id: number; cancel: true };

interface Failure {
  id: number;
  code: string;
  message: string;
}

export type Reply = { id: number; progress: unknown } | { id: number; result: unknown } | Failure;

/** The worker sends a file with a port, and then asks there for ranges of it. */
export interface ReadRequest {
  id: number;
  offset: number;
  length: number;
}

export type ReadReply = { id: number; bytes: Bytes } | Failure;

export const MAX_SEARCH_RESULTS = 1000;
