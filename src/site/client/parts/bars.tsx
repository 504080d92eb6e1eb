import type { ComponentChildren } from "preact";

interface Bar {
  label: ComponentChildren;
  /** From 0 to 1. */
  length: number;
  value: string;
  isMuted?: boolean;
}

export function Bars({ bars }: { bars: Bar[] }) {
  return (
    <ul class="bars">
      {bars.map(({ label, length, value, isMuted }, index) => (
        <li key={index} class={isMuted ? "muted" : ""}>
          <span>{label}</span>
          <span class="number">{value}</span>
          <span class="track">
            <i style={{ width: `${length * 100}%` }} />
          </span>
        </li>
      ))}
    </ul>
  );
}
