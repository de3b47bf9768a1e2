// SPDX-License-Identifier: GPL-2.0-or-later
import { useLayoutEffect, useRef, useState } from "preact/hooks";

/** A ref whose element takes the focus when it appears, and whenever `trigger` changes. */
export function useFocus<Target extends HTMLElement>(trigger?: unknown) {
  const ref = useRef<Target>(null);
  useLayoutEffect(() => ref.current?.focus(), [trigger]);
  return ref;
}

/** The outcome of `load` for this `subject`, and never that for an earlier one. */
export function useLoaded<Subject, Value>(
  subject: Subject,
  load: (signal: AbortSignal) => Promise<Value>,
): { value?: Value; error?: string } {
  const [outcome, setOutcome] = useState<{ subject: Subject; value?: Value; error?: string }>();
  useLayoutEffect(() => {
    const controller = new AbortController();
    load(controller.signal).then(
      (value) => setOutcome({ subject, value }),
      (error) => controller.signal.aborted || setOutcome({ subject, error: error.message }),
    );
    return () => controller.abort();
  }, [subject]);
  return outcome?.subject === subject ? outcome : {};
}
