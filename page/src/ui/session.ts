// SPDX-License-Identifier: GPL-2.0-or-later
import { blobDisk } from "../disk";
import { Problem } from "../problem";
import type { Calls, ReadReply, ReadRequest, Reply, Request } from "../worker/protocol";

/** The bundled worker, which build.mjs supplies. */
declare const WORKER_SOURCE: string;

interface Pending {
  resolve(result: unknown): void;
  reject(reason: unknown): void;
  report?(progress: unknown): void;
}

/** A worker, and everything that came out of it and must not outlive it. */
export class Session {
  private readonly urls = new Set<string>();
  private readonly pending = new Map<number, Pending>();
  private readonly worker: Worker;
  private lastId = 0;
  private failure?: unknown;

  /** It ends, for good, when `signal` aborts. */
  constructor(readonly signal: AbortSignal) {
    this.worker = new Worker(this.url(new Blob([WORKER_SOURCE], { type: "text/javascript" })));
    this.worker.onmessage = ({ data, ports: [port] }) =>
      port ? this.serve(data.file, port) : this.receive(data);
    this.worker.onerror = () =>
      this.end(new Problem("internal", "The browser stopped this page's work. Reload the page."));
    signal.addEventListener("abort", () => this.end(signal.reason));
  }

  call<Name extends keyof Calls>(
    call: Name,
    argument: Calls[Name][0],
    signal?: AbortSignal,
    report?: (progress: Calls[Name][2]) => void,
  ): Promise<Calls[Name][1]> {
    return new Promise((resolve, reject) => {
      if (this.failure) throw this.failure;
      signal?.throwIfAborted();
      const id = ++this.lastId;
      this.pending.set(id, { resolve, reject, report } as Pending);
      this.send({ id, call, argument });
      signal?.addEventListener("abort", () => {
        if (this.pending.delete(id)) this.send({ id, cancel: true });
        reject(signal.reason);
      });
    });
  }

  url(blob: Blob): string {
    if (this.failure) throw this.failure;
    const url = URL.createObjectURL(blob);
    this.urls.add(url);
    return url;
  }

  revoke(url: string) {
    if (this.urls.delete(url)) URL.revokeObjectURL(url);
  }

  private send(request: Request) {
    this.worker.postMessage(request);
  }

  private receive(reply: Reply) {
    const pending = this.pending.get(reply.id);
    if ("progress" in reply) return pending?.report?.(reply.progress);
    this.pending.delete(reply.id);
    if ("result" in reply) pending?.resolve(reply.result);
    else pending?.reject(new Problem(reply.code, reply.message));
  }

  private serve(file: File, port: MessagePort) {
    const disk = blobDisk(file);
    const answer = (reply: ReadReply, transfer: Transferable[] = []) =>
      port.postMessage(reply, transfer);
    port.onmessage = ({ data: { id, offset, length } }: MessageEvent<ReadRequest>) =>
      disk.read(offset, length).then(
        (bytes) => answer({ id, bytes }, [bytes.buffer]),
        ({ code, message }: Problem) => answer({ id, code, message }),
      );
    this.signal.addEventListener("abort", () => port.close());
  }

  private end(reason: unknown) {
    this.failure = reason;
    this.worker.terminate();
    for (const url of this.urls) this.revoke(url);
    for (const { reject } of this.pending.values()) reject(reason);
    this.pending.clear();
  }
}
