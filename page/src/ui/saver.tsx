// SPDX-License-Identifier: GPL-2.0-or-later
// The state of the current save, and the panel that shows it.
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Problem } from "../problem";
import { portable } from "../worker/names";
import type { Item, Remark } from "../worker/protocol";
import { childOf } from "./abort";
import { count, formatSize } from "./format";
import { IconButton } from "./icon";
import { Name } from "./name";
import { Notice } from "./notice";
import { canStream, type Saved, save } from "./save";
import type { Session } from "./session";

const MAX_REMARKS = 1000;

type State =
  | { step: "saving"; name: string; done: number; total?: number; refused?: boolean }
  | ({ step: "saved" } & Saved)
  | { step: "cancelled"; name: string }
  | { step: "failed"; name: string; message: string };

function explain(error: Error): string {
  if (error instanceof Problem) return error.message;
  if (error.name === "QuotaExceededError") return "There is not enough room. Try another disk.";
  return `The browser could not write it (${error.message}). Try another place.`;
}

/** `title` names the ZIP of the whole volume. */
export function useSaver(session: Session, title: string, inUse: string[]) {
  const [state, setState] = useState<State>();
  const running = useRef<AbortController | undefined>(undefined);

  async function start(item: Item) {
    if (running.current) return setState((old) => old && { ...old, refused: true });
    const name = portable(
      item.kind === "folder" ? `${item.parent ? item.name : title}.zip` : item.name,
    );
    const controller = childOf(session.signal);
    const { signal } = controller;
    running.current = controller;
    const report = (done: number, total: number) =>
      setState((old) => (old?.step === "saving" ? { ...old, done, total } : old));
    setState({ step: "saving", name, done: 0 });
    try {
      setState({ step: "saved", ...(await save({ session, item, name, inUse, signal, report })) });
    } catch (error) {
      if (signal.aborted || (error as Problem).code === "cancelled") {
        setState({ step: "cancelled", name });
      } else {
        setState({ step: "failed", name, message: explain(error as Error) });
      }
    } finally {
      running.current = undefined;
      controller.abort();
    }
  }

  const dismiss = () => (running.current ? running.current.abort() : setState(undefined));
  return { state, start, dismiss };
}

export function SavePanel({ state, dismiss }: ReturnType<typeof useSaver>) {
  const panel = useRef<HTMLElement>(null);
  const origin = useRef<HTMLElement | null>(null);
  const saving = state?.step === "saving";

  useLayoutEffect(() => {
    function onKey(event: KeyboardEvent) {
      const target = event.target as Element;
      if (event.key !== "Escape" || target.closest("dialog, input")) return;
      // A stray Escape elsewhere must not throw away a long save.
      if (!saving || target === origin.current || panel.current?.contains(target)) close();
    }
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, [saving]);
  useLayoutEffect(() => {
    if (saving) origin.current = document.activeElement as HTMLElement;
    else panel.current?.querySelector("summary")?.focus();
  }, [saving]);

  function close() {
    if (panel.current?.contains(document.activeElement)) origin.current?.focus();
    dismiss();
  }

  return (
    <aside ref={panel} id="save" aria-label="Saving" aria-live="polite" data-step={state?.step}>
      {state?.step === "saving" && (
        <div class="panel">
          <div class="stack">
            <p>
              Saving <Name text={state.name} />
            </p>
            <progress key={!state.total} max={state.total} value={state.total && state.done} />
            <small aria-live="off">{progressText(state.done, state.total)}</small>
            {state.refused && <small>Wait for this, or cancel it, before you save another.</small>}
          </div>
          <button type="button" onClick={close}>
            Cancel
          </button>
        </div>
      )}
      {state && state.step !== "saving" && (
        <div class="panel">
          <Outcome state={state} />
          <IconButton icon="close" label="Dismiss" onClick={close} />
        </div>
      )}
    </aside>
  );
}

function progressText(done: number, total?: number): string {
  if (total === undefined) return "Preparing…";
  return done < total ? `${formatSize(done)} of ${formatSize(total)}` : "Finishing…";
}

function Outcome({ state }: { state: Exclude<State, { step: "saving" }> }) {
  const name = (
    <strong>
      <Name text={state.name} />
    </strong>
  );
  if (state.step === "cancelled") return <Notice kind="info">Saving {name} was cancelled.</Notice>;
  if (state.step === "failed") {
    return (
      <Notice kind="error">
        {name} was not saved. {state.message}
      </Notice>
    );
  }
  return (
    <Notice kind={state.omitted.length ? "warning" : "done"}>
      {name} {canStream() ? "is saved" : "was sent to your downloads"}. This copy is not encrypted.
      <Remarks remarks={state.omitted} what="left out" joint=": " />
      <Remarks remarks={state.renamed} what="renamed to suit every computer" joint=" → " />
    </Notice>
  );
}

function Remarks({ remarks, what, joint }: { remarks: Remark[]; what: string; joint: string }) {
  if (remarks.length === 0) return null;
  return (
    <details>
      <summary>
        {count(remarks.length, "item was", "items were")} {what}
      </summary>
      <ul>
        {remarks.slice(0, MAX_REMARKS).map((remark) => (
          <li key={remark}>
            <Name text={remark.path.slice(1)} />
            {joint}
            <Name text={remark.text} />
          </li>
        ))}
        {remarks.length > MAX_REMARKS && (
          <li>and {count(remarks.length - MAX_REMARKS, "other")}</li>
        )}
      </ul>
    </details>
  );
}
