import { AGGREGATE_NOTE, sliceAggregates } from "../../../analysis/aggregates.ts";
import type { Aggregate } from "../../../results/records.ts";
import { counted, words } from "../format.ts";
import { useData } from "../load.ts";
import { HeatMap } from "../parts/heat-map.tsx";
import { Ranking } from "../parts/ranking.tsx";
import { Section } from "../parts/section.tsx";
import type { Standing } from "../parts/standing.tsx";
import { go } from "../route.ts";
import { useSite } from "../site.ts";

/** Published means, kept apart from units: they are of other tasks, and answer for only one tag at a time. */
export function Imported() {
  const { route } = useSite();
  const aggregates = useData<Aggregate[]>("aggregates");
  if (!aggregates) return null;
  const where = Object.entries(route.params).map(([dimension, value]) => ({ dimension, values: [value] }));
  const standings = (...by: string[]) =>
    sliceAggregates(aggregates, { by, where }).rows.map(
      ({ values, rank, score }): Standing => ({
        names: values,
        rank,
        score: { value: score, low: null, high: null },
        note: "imported",
        whyUnranked: "its mean is of other tasks",
        figures: {},
      }),
    );
  const pairs = standings("model", "harness");
  const runs = [...new Set(aggregates.map(({ run }) => run))];
  return (
    <>
      <div class="opening">
        <p class="eyebrow">
          {counted(pairs.length, "pair")} · {runs.length === 1 ? `run ${runs[0]}` : counted(runs.length, "run")}
        </p>
        <h1>Imported results</h1>
        <p class="caveat">
          <span class="badge">imported</span> {AGGREGATE_NOTE}
        </p>
      </div>
      <TagChoice aggregates={aggregates} />
      <Section title="Model × harness">
        <HeatMap pairs={pairs} models={standings("model")} harnesses={standings("harness")} />
      </Section>
      <Section title="Ranking" note="With no intervals, a small difference may be chance.">
        <Ranking pairs={pairs.map((pair) => ({ ...pair, badge: <span class="badge">imported</span> }))} />
      </Section>
    </>
  );
}

function TagChoice({ aggregates }: { aggregates: Aggregate[] }) {
  const { route } = useSite();
  const keys = [...new Set(aggregates.flatMap(({ byTag }) => Object.keys(byTag)))].sort();
  const valuesOf = (key: string) =>
    [...new Set(aggregates.flatMap(({ byTag }) => Object.keys(byTag[key] ?? {})))].sort();
  return (
    <label class="filters choice">
      Tasks
      <select
        value={JSON.stringify(route.params)}
        onChange={({ currentTarget }) => go({ ...route, params: JSON.parse(currentTarget.value) })}
      >
        <option value="{}">all</option>
        {keys.map((key) => (
          <optgroup key={key} label={words(key)}>
            {valuesOf(key).map((value) => (
              <option key={value} value={JSON.stringify({ [key]: value })}>
                {key}: {value}
              </option>
            ))}
          </optgroup>
        ))}
      </select>
    </label>
  );
}
