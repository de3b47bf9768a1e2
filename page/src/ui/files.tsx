// SPDX-License-Identifier: GPL-2.0-or-later
// Choosing files from the user's computer.
import type { ComponentChildren, Ref } from "preact";
import { useRef, useState } from "preact/hooks";
import { formatSize } from "./format";
import { Icon, IconButton } from "./icon";
import { Name } from "./name";

interface PickerProps {
  id: string;
  inputRef: Ref<HTMLInputElement>;
  large?: boolean;
  multiple?: boolean;
  onPick(files: File[]): void;
  children: ComponentChildren;
}

/** The real input covers the label unseen, so clicks, keys and drops all work as usual. */
export function FilePicker({ id, inputRef, large, multiple, onPick, children }: PickerProps) {
  const [hovering, setHovering] = useState(false);
  return (
    <div class={`picker${large ? " large" : ""}${hovering ? " hovering" : ""}`}>
      <input
        id={id}
        ref={inputRef}
        type="file"
        title=""
        multiple={multiple}
        onDragEnter={() => setHovering(true)}
        onDragLeave={() => setHovering(false)}
        onDrop={() => setHovering(false)}
        onChange={({ currentTarget: input }) => {
          onPick([...(input.files ?? [])]);
          input.value = "";
        }}
      />
      <label for={id}>{children}</label>
    </div>
  );
}

interface ChosenProps {
  file: File;
  onRemove(): void;
  children: ComponentChildren;
}

export function ChosenFile({ file, onRemove, children }: ChosenProps) {
  return (
    <div class="chosen">
      <Icon name="file" />
      <div>
        <Name text={file.name} />
        <small>{children}</small>
      </div>
      <IconButton icon="close" label="Remove this file" onClick={onRemove} />
    </div>
  );
}

interface FieldProps {
  id: string;
  label: string;
  multiple?: boolean;
  files: File[];
  onChange(files: File[]): void;
}

export function FileField({ id, label, multiple, files, onChange }: FieldProps) {
  const input = useRef<HTMLInputElement>(null);
  function remove(file: File) {
    onChange(files.filter((other) => other !== file));
    input.current?.focus();
  }
  return (
    <div class="stack">
      <FilePicker
        id={id}
        inputRef={input}
        multiple={multiple}
        onPick={(picked) => onChange(multiple ? [...files, ...picked] : picked)}
      >
        {files.length > 0 && !multiple ? "Choose another" : label}
      </FilePicker>
      {files.map((file) => (
        <ChosenFile key={file} file={file} onRemove={() => remove(file)}>
          {formatSize(file.size)}
        </ChosenFile>
      ))}
    </div>
  );
}
