// SPDX-License-Identifier: GPL-2.0-or-later
import type { ComponentChildren } from "preact";
import { Icon, type IconName } from "./icon";

interface Props {
  kind: "error" | "warning" | "info" | "done";
  children: ComponentChildren;
}

export function Notice({ kind, children }: Props) {
  return (
    <div class={`notice ${kind}`} role={kind === "error" ? "alert" : "status"}>
      <Icon name={kind} />
      <div>{children}</div>
    </div>
  );
}

/** Stands where there is nothing to show. */
export function Placeholder({ icon, children }: { icon: IconName; children: ComponentChildren }) {
  return (
    <div class="placeholder">
      <Icon name={icon} />
      <p>{children}</p>
    </div>
  );
}
