// SPDX-License-Identifier: GPL-2.0-or-later
// The worker. Keys never leave it, so ending it locks the volume.
import type { Bytes } from "../disk";
import { Problem } from "../problem";
import { preview } from "./preview";
import type { Calls, Reply, Request } from "./protocol";
import { prepareSave } from "./save";
import { search } from "./search";
import { Tree } from "./tree";
import { inspect, unlock } from "./unlock";

type Handlers = {
  [Name in keyof Calls]: (
    argument: Calls[Name][0],
    signal: AbortSignal,
    report: (progress: Calls[Name][2]) => void,
  ) => Promise<Calls[Name][1]>;
};

let tree: Tree;
let pieces: AsyncIterator<Bytes, undefined>;
const running = new Map<number, AbortController>();

const handlers: Handlers = {
  inspect,
  async unlock({ source, key }, _, report) {
    const { volume, fileSystem } = await unlock(source, key, report);
    tree = new Tree(fileSystem.root);
    return {
      label: volume.label,
      fileSystem: fileSystem.type,
      warnings: [...volume.warnings, ...fileSystem.warnings],
      root: tree.root.item,
    };
  },
  list: (folder) => tree.list(folder),
  search: (query, signal, report) => search(tree.root, query, signal, report),
  preview: async (item) => preview(await tree.find(item)),
  async beginSave(item, signal) {
    const save = await prepareSave({ item, entry: await tree.find(item) }, signal);
    signal.throwIfAborted();
    pieces = save.pieces;
    return save.plan;
  },
  nextPiece: async () => (await pieces.next()).value,
};

function reply(message: Reply, transfer: Transferable[] = []) {
  self.postMessage(message, { transfer });
}

self.onmessage = async ({ data: request }: MessageEvent<Request>) => {
  const { id } = request;
  if ("cancel" in request) return running.get(id)?.abort();
  const controller = new AbortController();
  running.set(id, controller);
  try {
    const report = (progress: unknown) => reply({ id, progress });
    const result = await handlers[request.call](
      request.argument as never,
      controller.signal,
      report,
    );
    reply({ id, result }, result instanceof Uint8Array ? [result.buffer] : []);
  } catch (error) {
    const { code, message } =
      error instanceof Problem
        ? error
        : new Problem("internal", `The page failed unexpectedly (${error}). Try another browser.`);
    reply({ id, code, message });
  } finally {
    running.delete(id);
  }
};
