import { at } from "../../../analysis/dataset.ts";
import { type SliceRow, slice } from "../../../analysis/slice.ts";
import { Caveats } from "../parts/caveats.tsx";
import { Filters } from "../parts/filters.tsx";
import { HeatMapOfUnits } from "../parts/heat-map.tsx";
import { TagList } from "../parts/names.tsx";
import { Empty, Section } from "../parts/section.tsx";
import { namesOf, standingOf } from "../parts/standing.tsx";
import { StoredText } from "../parts/text.tsx";
import { UnitList } from "../parts/unit-list.tsx";
import { unitAt, useSite } from "../site.ts";

export function Task() {
  const site = useSite();
  const { dataset, route, link, prompts } = site;
  const { task = "" } = route.params;
  const latest = dataset.entries.task.findLastIndex(({ name }) => name === task);
  if (latest < 0) throw new Error(`This site has no task "${task}".`);
  const where = [...route.filters, { dimension: "task", values: [task] }];
  const { rows: pairs, units } = slice(dataset, { by: ["model", "harness"], where });
  const key = dataset.keys.task[units.at(-1) ?? -1] ?? latest;
  const prompt = prompts[key];
  const hrefOf = (pair: SliceRow) =>
    pair.units.length === 1
      ? link("unit", { a: unitAt(site, at(pair.units, 0)).id })
      : link("units", { ...namesOf(pair), task });
  return (
    <>
      <div class="opening">
        <p class="eyebrow">Task</p>
        <h1>{task}</h1>
        <TagList tags={at(dataset.entries.task, key).tags} withKeys />
        <Caveats units={units} />
      </div>
      {route.filters.length > 0 && <Filters />}
      <div class="columns even">
        {prompt && (
          <Section title="Prompt">
            <StoredText name={prompt} kind="prose" />
          </Section>
        )}
        <Section title="Model × harness">
          {pairs.length > 0 ? (
            <HeatMapOfUnits where={where} pairs={pairs.map((pair) => standingOf(pair, hrefOf(pair)))} />
          ) : (
            <Empty />
          )}
        </Section>
      </div>
      <UnitList units={units} />
    </>
  );
}
