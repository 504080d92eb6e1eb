import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { counted } from "../format.ts";

interface Props {
  title: string;
  note?: ComponentChildren;
  children: ComponentChildren;
}

export function Section({ title, note, children }: Props) {
  return (
    <section aria-label={title}>
      <h2>{title}</h2>
      {note && <p class="note">{note}</p>}
      {children}
    </section>
  );
}

export function Empty() {
  return <p class="empty">No unit meets every filter.</p>;
}

/** The heads of a list's numbers. A narrow screen keeps only the score. */
export function FigureHeads({ beforeScore }: { beforeScore: string[] }) {
  return (
    <>
      {[...beforeScore, "Score"].map((title) => (
        <th key={title} scope="col" class={title === "Score" ? "number" : "number wide-only"}>
          {title}
        </th>
      ))}
    </>
  );
}

const PAGE_SIZE = 100;

/** The start of a long list, and the button that shows more of it. */
export function usePaged<Item>(items: readonly Item[], noun: string) {
  const [limit, setLimit] = useState(PAGE_SIZE);
  const more = items.length > limit && (
    <button type="button" class="more" onClick={() => setLimit(limit * 3)}>
      Show more of {counted(items.length, noun)}
    </button>
  );
  return { shown: items.slice(0, limit), more };
}
