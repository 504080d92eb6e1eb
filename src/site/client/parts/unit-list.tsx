import { useState } from "preact/hooks";
import { columnOf, entryOf, type Units } from "../../../analysis/dataset.ts";
import { type LabelSource, SOURCE_NAMES } from "../../../grade/attribution/labels.ts";
import { amount, dollars, points } from "../format.ts";
import { unitAt, useSite } from "../site.ts";
import { UnitBadges } from "./caveats.tsx";
import { Outcome, Pair } from "./names.tsx";
import { Empty, FigureHeads, Section, usePaged } from "./section.tsx";

export function UnitList({ units }: { units: Units }) {
  const site = useSite();
  const { dataset, link, route } = site;
  const [picked, setPicked] = useState<string[]>([]);
  const scores = columnOf(dataset, "score").map((score) => (Number.isNaN(score) ? 2 : score));
  const { shown, more } = usePaged(
    units.toSorted((a, b) => (scores[a] ?? 0) - (scores[b] ?? 0)),
    "unit",
  );
  const hasRepeats = units.some((unit) => dataset.keys.repeat[unit] !== 1);
  const hasRuns = new Set(units.map((unit) => entryOf(dataset, "model", unit).run)).size > 1;
  const showsTask = !route.params.task;
  const showsPair = !(route.params.model && route.params.harness) || !showsTask;
  const toggle = (id: string) => setPicked([...new Set(picked).symmetricDifference(new Set([id]))].slice(-2));
  const [a, b] = picked;
  if (units.length === 0) return <Empty />;
  return (
    <Section title="Units" note="Lowest score first. Tick two to see them side by side.">
      <table class="list units">
        <thead>
          <tr>
            <td />
            <th scope="col">Unit</th>
            <th scope="col">Outcome</th>
            <FigureHeads beforeScore={["Steps", "Cost"]} />
          </tr>
        </thead>
        <tbody>
          {shown.map((position) => {
            const unit = unitAt(site, position);
            const { id, task, repeat, run, value } = unit;
            return (
              <tr key={id}>
                <td class="tick-box">
                  <input
                    type="checkbox"
                    aria-label={`Compare ${id}`}
                    checked={picked.includes(id)}
                    onChange={() => toggle(id)}
                  />
                </td>
                <th scope="row">
                  <a href={link("unit", { a: id })}>{showsTask ? task : <Pair {...unit} />}</a>{" "}
                  <UnitBadges units={[position]} />
                  <small>
                    {showsTask && showsPair && <Pair {...unit} />} {hasRepeats && `repeat ${repeat}`}{" "}
                    {hasRuns && `in ${run}`}
                  </small>
                </th>
                <td>
                  <Outcome unit={unit} />
                  {unit.failure_source && unit.failure_source !== "rule" && (
                    <small>{SOURCE_NAMES[unit.failure_source as LabelSource]}</small>
                  )}
                </td>
                <td class="number wide-only">{amount(value("steps"))}</td>
                <td class="number wide-only">{dollars(value("cost_usd"))}</td>
                <td class="number strong">{points(value("score"))}</td>
              </tr>
            );
          })}
        </tbody>
      </table>
      {more}
      {a && b && (
        <a class="compare" href={link("unit", { a, b })}>
          Compare these two
        </a>
      )}
    </Section>
  );
}
