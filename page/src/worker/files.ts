// SPDX-License-Identifier: GPL-2.0-or-later
// The user's files. WebKit lets no worker of a file:// page read a File, so the page reads the
// ranges that the worker asks for, and transfers them here.
import type { Bytes, Disk } from "../disk";
import { Problem } from "../problem";
import type { ReadReply, ReadRequest } from "./protocol";

export function fileDisk(file: File): Disk {
  const { port1: port, port2: theirs } = new MessageChannel();
  self.postMessage({ file }, { transfer: [theirs] });
  const waiting = new Map<number, (reply: ReadReply) => void>();
  let lastId = 0;
  port.onmessage = ({ data }: MessageEvent<ReadReply>) => {
    waiting.get(data.id)?.(data);
    waiting.delete(data.id);
  };
  return {
    size: file.size,
    async read(offset, length): Promise<Bytes> {
      const request: ReadRequest = { id: ++lastId, offset, length };
      port.postMessage(request);
      const reply = await new Promise<ReadReply>((resolve) => waiting.set(request.id, resolve));
      if ("bytes" in reply) return reply.bytes;
      throw new Problem(reply.code, reply.message);
    },
  };
}
