import type { Units } from "../../../analysis/dataset.ts";
import { counted, words } from "../format.ts";
import { causeOf, useSite } from "../site.ts";
import { Bars } from "./bars.tsx";
import { Section } from "./section.tsx";

/** `scope` is what the list of units needs, beside the filters, to find these units again. */
export function Causes({ units, scope }: { units: Units; scope?: Record<string, string> }) {
  const site = useSite();
  const groups = [...Map.groupBy(units, (unit) => causeOf(site, unit))]
    .flatMap(([cause, { length }]) => (cause ? { ...cause, count: length } : []))
    .sort((a, b) => Number(a.isError) - Number(b.isError) || b.count - a.count);
  const total = (isError: boolean) =>
    groups.reduce((sum, group) => sum + (group.isError === isError ? group.count : 0), 0);
  const most = Math.max(...groups.map(({ count }) => count));
  const errors =
    total(true) > 0 ? ` Another ${total(true)} met a fault that is not the agent's, and have no score.` : "";
  return (
    <Section
      title="Failure causes"
      note={`${total(false) || "None"} of ${counted(units.length, "unit")} failed.${errors}`}
    >
      <Bars
        bars={groups.map(({ name, isError, count }) => ({
          label: <a href={site.link("units", { ...scope, cause: name })}>{isError ? `Error: ${name}` : words(name)}</a>,
          length: count / most,
          value: String(count),
          isMuted: isError,
        }))}
      />
    </Section>
  );
}
