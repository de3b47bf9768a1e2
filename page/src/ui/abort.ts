// SPDX-License-Identifier: GPL-2.0-or-later

/** A controller that also aborts when `parent` does. */
export function childOf(parent: AbortSignal): AbortController {
  const child = new AbortController();
  parent.addEventListener("abort", () => child.abort(), { signal: child.signal });
  if (parent.aborted) child.abort();
  return child;
}
