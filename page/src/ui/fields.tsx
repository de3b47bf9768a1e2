// SPDX-License-Identifier: GPL-2.0-or-later
// Fields for text that must stay private.
import { useState } from "preact/hooks";

/** Spell checkers may send text to a server, and autofill would remember it. */
export const PRIVATE = {
  autocomplete: "off",
  autocapitalize: "off",
  spellcheck: false,
  // The property is a boolean in some browsers, where "off" would turn it on.
  ref: (field: HTMLElement | null) => field?.setAttribute("autocorrect", "off"),
} as const;

interface Props {
  value: string;
  onInput(value: string): void;
}

export function PassphraseField({ value, onInput }: Props) {
  const [shown, setShown] = useState(false);
  return (
    <div>
      <label for="passphrase">Passphrase or recovery key</label>
      <div class="row">
        <input
          {...PRIVATE}
          id="passphrase"
          {...(shown ? { type: "text" } : { type: "password" })}
          value={value}
          onInput={(event) => onInput(event.currentTarget.value)}
        />
        <button type="button" class="reveal" onClick={() => setShown(!shown)}>
          {shown ? "Hide" : "Show"}
        </button>
      </div>
    </div>
  );
}

export function SharesField({ value, onInput }: Props) {
  return (
    <div>
      <label for="shares">Shares of the key, one on each line</label>
      <textarea
        {...PRIVATE}
        id="shares"
        rows={4}
        placeholder="BCSH-…"
        value={value}
        onInput={(event) => onInput(event.currentTarget.value)}
      />
    </div>
  );
}
