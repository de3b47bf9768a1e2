// SPDX-License-Identifier: GPL-2.0-or-later
import { useState } from "preact/hooks";
import { Explorer } from "./explorer";
import { Start } from "./start";
import type { Opened } from "./unlock";

interface Props {
  /** Aborts when the page locks. */
  signal: AbortSignal;
  wasOpen: boolean;
  onLock(): void;
}

export function App({ signal, wasOpen, onLock }: Props) {
  const [opened, setOpened] = useState<Opened>();
  return opened ? (
    <Explorer {...opened} onLock={onLock} />
  ) : (
    <Start signal={signal} wasOpen={wasOpen} onOpen={setOpened} />
  );
}
