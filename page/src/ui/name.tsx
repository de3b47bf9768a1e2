// SPDX-License-Identifier: GPL-2.0-or-later
import { visible } from "../worker/names";

/** Text from a volume. It cannot reorder what is around it, and its extension stays at the end. */
export function Name({ text }: { text: string }) {
  return <bdi dir="ltr">{visible(text)}</bdi>;
}
