// SPDX-License-Identifier: GPL-2.0-or-later
// A sorted table of items, a page at a time.
import { useMemo, useState } from "preact/hooks";
import { pathOf, visible } from "../worker/names";
import { pictureType } from "../worker/pictures";
import type { Item } from "../worker/protocol";
import { formatDate, formatSize } from "./format";
import { Icon, IconButton } from "./icon";
import { Name } from "./name";
import { Pager } from "./pager";

const PAGE_ROWS = 200;
const COLUMNS = { name: "Name", size: "Size", modified: "Modified" };
const collator = new Intl.Collator(undefined, { numeric: true });

export interface Order {
  by: keyof typeof COLUMNS;
  descending: boolean;
}

export interface Actions {
  order: Order;
  onSort(order: Order): void;
  onOpen(item: Item): void;
  onSave(item: Item): void;
}

function sort(items: Item[], { by, descending }: Order): Item[] {
  const rank = (item: Item) => Number(item.kind !== "folder");
  const compare = (a: Item, b: Item) =>
    (by !== "name" && (a[by] ?? 0) - (b[by] ?? 0)) || collator.compare(a.name, b.name);
  return items.toSorted(
    (a, b) => rank(a) - rank(b) || (descending ? compare(b, a) : compare(a, b)),
  );
}

function moveFocus(event: KeyboardEvent) {
  const row = (event.target as Element).closest("tr");
  const rows: Record<string, Element | null | undefined> = {
    ArrowDown: row?.nextElementSibling,
    ArrowUp: row?.previousElementSibling,
    Home: row?.parentElement?.firstElementChild,
    End: row?.parentElement?.lastElementChild,
  };
  const button = rows[event.key]?.querySelector("button");
  button?.focus();
  if (button) event.preventDefault();
}

interface Props extends Actions {
  items: Item[];
  /** Say which folder each item is in. */
  withPlaces?: boolean;
}

export function Listing({ items, withPlaces, order, onSort, onOpen, onSave }: Props) {
  const [start, setStart] = useState(0);
  const sorted = useMemo(() => sort(items, order), [items, order]);

  const heading = (by: Order["by"]) => {
    const active = by === order.by;
    const direction = order.descending ? "descending" : "ascending";
    function choose() {
      onSort({ by, descending: active && !order.descending });
      setStart(0);
    }
    return (
      <th key={by} class={by} scope="col" aria-sort={active ? direction : undefined}>
        <button type="button" class="plain" onClick={choose}>
          {COLUMNS[by]}
          {active && <Icon name={order.descending ? "down" : "up"} />}
        </button>
      </th>
    );
  };

  // The second half of a double click lands on whatever row has come under the pointer.
  const open = ({ detail }: MouseEvent, item: Item) => detail < 2 && onOpen(item);
  const row = (item: Item) => (
    <tr key={item} data-kind={item.kind}>
      <td class="name">
        <button type="button" class="entry" onClick={(event) => open(event, item)}>
          <Icon name={item.kind === "file" && pictureType(item.name) ? "picture" : item.kind} />
          <Name text={item.name} />
          {item.kind !== "file" && <span class="unseen">, {item.kind}</span>}
        </button>
        {withPlaces && item.parent && (
          <button type="button" class="link place" onClick={() => onOpen(item.parent as Item)}>
            in <Name text={pathOf(item.parent).slice(1) || "All files"} />
          </button>
        )}
      </td>
      <td class="size">{item.size !== undefined && formatSize(item.size)}</td>
      <td class="modified">{formatDate(item.modified)}</td>
      <td class="action">
        {(item.kind === "file" || item.kind === "folder") && (
          <IconButton
            icon="save"
            label={`Save ${visible(item.name)}${item.kind === "folder" ? " as ZIP" : ""}`}
            onClick={() => onSave(item)}
          />
        )}
      </td>
    </tr>
  );

  return (
    <>
      {items.length > PAGE_ROWS && (
        <Pager start={start} step={PAGE_ROWS} total={items.length} onMove={setStart} />
      )}
      <table>
        <thead>
          <tr>
            {(Object.keys(COLUMNS) as Order["by"][]).map(heading)}
            <td class="action" />
          </tr>
        </thead>
        <tbody onKeyDown={moveFocus}>{sorted.slice(start, start + PAGE_ROWS).map(row)}</tbody>
      </table>
    </>
  );
}
