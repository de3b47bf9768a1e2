// SPDX-License-Identifier: GPL-2.0-or-later
import { IconButton } from "./icon";

interface Props {
  start: number;
  step: number;
  total: number;
  onMove(start: number): void;
}

export function Pager({ start, step, total, onMove }: Props) {
  const starts = Array.from({ length: Math.ceil(total / step) }, (_, page) => page * step);
  function move(to: number) {
    if (to < 0 || to >= total) return;
    onMove(to);
    scrollTo(0, 0);
  }
  return (
    <nav class="pager" aria-label="Pages">
      <IconButton icon="left" label="Previous page" onClick={() => move(start - step)} />
      <select
        aria-label="Items shown"
        autocomplete="off"
        value={start}
        onChange={(event) => move(Number(event.currentTarget.value))}
      >
        {starts.map((first) => (
          <option key={first} value={first}>
            {(first + 1).toLocaleString()} to {Math.min(first + step, total).toLocaleString()}
          </option>
        ))}
      </select>
      <IconButton icon="right" label="Next page" onClick={() => move(start + step)} />
    </nav>
  );
}
