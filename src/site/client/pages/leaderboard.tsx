import { type Dataset, entryOf, KINDS, type Units } from "../../../analysis/dataset.ts";
import { Estimator } from "../../../analysis/estimator.ts";
import { SCORE } from "../../../analysis/measures.ts";
import { sourcesOf } from "../../../analysis/select.ts";
import { type SliceRow, slice } from "../../../analysis/slice.ts";
import { counted, points, range } from "../format.ts";
import { Causes } from "../parts/causes.tsx";
import { Caveats } from "../parts/caveats.tsx";
import { CostChart } from "../parts/cost-chart.tsx";
import { Filters } from "../parts/filters.tsx";
import { HeatMapOfUnits } from "../parts/heat-map.tsx";
import { Pair, pairText } from "../parts/names.tsx";
import { Ranking } from "../parts/ranking.tsx";
import { Empty, Section } from "../parts/section.tsx";
import { MEASURES, namesOf, standingOf } from "../parts/standing.tsx";
import { Variation } from "../parts/variation.tsx";
import { useSite } from "../site.ts";

export function Leaderboard() {
  const { dataset, route, link } = useSite();
  const where = route.filters;
  const measures = MEASURES.map(({ name }) => name);
  const { rows: pairs, units } = slice(dataset, { by: ["model", "harness"], where, measures });
  const standings = pairs.map((pair) => standingOf(pair, link("units", namesOf(pair))));
  const { runs, redefined } = sourcesOf(dataset, units);
  const sizes = KINDS.map((kind) =>
    counted(new Set(units.map((unit) => entryOf(dataset, kind, unit).name)).size, kind),
  );
  return (
    <>
      <div class="opening">
        <p class="eyebrow">
          {sizes.join(" × ")} · {runs.length === 1 ? `run ${runs[0]}` : counted(runs.length, "run")}
        </p>
        <h1>The model, the harness or the task?</h1>
        <Lead pairs={pairs} />
        <Caveats units={units} />
        {redefined.length > 0 && <p class="caveat">These runs define {redefined.join(", ")} in different ways.</p>}
      </div>
      <Filters />
      {pairs.length === 0 ? (
        <Empty />
      ) : (
        <>
          <div class="columns">
            <Section title="Model × harness" note="The mean score and its 95% interval. A cell leads to its units.">
              <HeatMapOfUnits where={where} pairs={standings} />
            </Section>
            <Variation units={units} />
          </div>
          <div class="columns">
            <CostChart pairs={pairs} />
            <Causes units={units} />
          </div>
          <Section title="Ranking" note="A rank orders the means; the intervals say how far to trust it.">
            <Ranking pairs={standings} />
          </Section>
        </>
      )}
    </>
  );
}

function Lead({ pairs }: { pairs: SliceRow[] }) {
  const site = useSite();
  const [first, second] = pairs.filter(({ rank }) => rank !== null);
  if (!first) return <p class="lede">No pair has all its results, so none is ranked.</p>;
  const score = points(first.estimates[0]?.value);
  const tied = pairs.filter(({ rank }) => rank === 1).length;
  if (tied > 1)
    return (
      <p class="lede">
        {tied} pairs share first place, with a score of {score}.
      </p>
    );
  const gap = second && gapBetween(site.dataset, second.units, first.units);
  const rival = second && pairText(site, namesOf(second).model, namesOf(second).harness);
  return (
    <p class="lede">
      <strong>
        <Pair {...namesOf(first)} />
      </strong>{" "}
      {second ? "ranks first, with" : "scores"} {score}.
      {gap &&
        gap.low !== null &&
        ` Its lead over ${rival} is ${points(gap.value)} points (${range(gap)}), which ${gap.low > 0 ? "is more than" : "could be"} chance.`}
    </p>
  );
}

/** Paired by task. */
function gapBetween(dataset: Dataset, before: Units, after: Units) {
  const byTask = (units: Units) => Map.groupBy(units, (unit) => entryOf(dataset, "task", unit).name);
  const afterByTask = byTask(after);
  const matches = [...byTask(before)].map(([task, units]) => ({ before: units, after: afterByTask.get(task) ?? [] }));
  return new Estimator(dataset, SCORE).difference(matches);
}
