import type { Tags } from "../../../catalog/fields.ts";

export function TagList({ tags, withKeys }: { tags: Tags; withKeys?: boolean }) {
  return (
    <ul class="tags">
      {Object.entries(tags).map(([key, values]) => (
        <li key={key} title={key}>
          {withKeys && <span class="faint">{key} </span>}
          {values.join(", ")}
        </li>
      ))}
    </ul>
  );
}
