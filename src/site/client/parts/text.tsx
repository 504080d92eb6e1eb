import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { TextName } from "../../data.ts";
import { useData } from "../load.ts";

const SHORT = { lines: 12, characters: 900 };

/** Text from an agent or a task, as it was written. A long one is folded. */
export function Text({ text, kind }: { text: string; kind: "prose" | "code" }) {
  const [isWhole, setWhole] = useState(false);
  const start = text.slice(0, SHORT.characters).split("\n", SHORT.lines).join("\n");
  const isLong = start.length < text.trimEnd().length;
  return (
    <div class={`text ${kind}`}>
      <pre>{isLong && !isWhole ? `${start}…` : text.trimEnd()}</pre>
      {isLong && (
        <button type="button" class="plain" aria-expanded={isWhole} onClick={() => setWhole(!isWhole)}>
          {isWhole ? "Show less" : "Show all"}
        </button>
      )}
    </div>
  );
}

export function StoredText({ name, kind }: { name: TextName; kind: "prose" | "code" }) {
  const text = useData<string>(name);
  return text === undefined ? <p class="note">Loading…</p> : <Text text={text} kind={kind} />;
}

/** Its content is rendered, and so loaded, only once it is opened. */
export function Fold({ summary, children }: { summary: ComponentChildren; children: ComponentChildren }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <details class="fold" onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>{summary}</summary>
      {isOpen && children}
    </details>
  );
}
