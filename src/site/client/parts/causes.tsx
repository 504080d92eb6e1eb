import type { Units } from "../../../analysis/dataset.ts";
import { groupBy } from "../../../analysis/dimensions.ts";
import { countFailures } from "../../../analysis/failures.ts";
import { filterUnits } from "../../../analysis/select.ts";
import { countUnits } from "../../../analysis/slice.ts";
import { MEANINGS, SOURCE_NAMES } from "../../../grade/attribution/labels.ts";
import { counted, words } from "../format.ts";
import { useSite } from "../site.ts";
import { Bars } from "./bars.tsx";
import { Section } from "./section.tsx";

/** `scope` is what the list of units needs, beside the filters, to find these units again. */
export function Causes({ units, scope }: { units: Units; scope?: Record<string, string> }) {
  const { dataset, link } = useSite();
  const { scored, error } = countUnits(dataset, units);
  const failures = countFailures(dataset, units);
  const errors = groupBy(dataset, filterUnits(dataset, units, [{ dimension: "status", values: ["error"] }]), ["cause"]);
  const failed = failures.reduce((sum, { units }) => sum + units, 0);
  const most = Math.max(...failures.map(({ units }) => units), ...errors.map(({ units }) => units.length));
  const unscored = error > 0 ? ` Another ${error} met a fault that is not the agent's, and got no score.` : "";
  return (
    <Section
      title="Failure causes"
      note={`${failed || "None"} of ${counted(scored, "scored unit")} failed.${unscored}`}
    >
      <Bars
        bars={[
          ...failures.map(({ label, source, units }) => ({
            label: (
              <>
                <a href={link("units", { ...scope, failure: label, failure_source: source })} title={MEANINGS[label]}>
                  {words(label)}
                </a>{" "}
                <small>{SOURCE_NAMES[source]}</small>
              </>
            ),
            length: units / most,
            value: String(units),
          })),
          ...errors.map(({ values: [cause], units }) => ({
            label: <a href={link("units", { ...scope, status: "error", cause: String(cause) })}>Error: {cause}</a>,
            length: units.length / most,
            value: String(units.length),
            isMuted: true,
          })),
        ]}
      />
    </Section>
  );
}
