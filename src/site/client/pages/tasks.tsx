import { useMemo, useState } from "preact/hooks";
import { at, entryOf, type Units } from "../../../analysis/dataset.ts";
import { groupBy } from "../../../analysis/dimensions.ts";
import { Estimator } from "../../../analysis/estimator.ts";
import { SCORE } from "../../../analysis/measures.ts";
import { type SliceRow, slice } from "../../../analysis/slice.ts";
import { counted, percent, points } from "../format.ts";
import { Caveats, UnitBadges } from "../parts/caveats.tsx";
import { Filters } from "../parts/filters.tsx";
import { heatScale } from "../parts/heat.ts";
import { Ramp } from "../parts/heat-map.tsx";
import { pairText, TagList } from "../parts/names.tsx";
import { FigureHeads, usePaged } from "../parts/section.tsx";
import { namesOf } from "../parts/standing.tsx";
import { useSite } from "../site.ts";

export function Tasks() {
  const { dataset, route, link } = useSite();
  const [search, setSearch] = useState("");
  const { tasks, pairs, units } = useMemo(() => {
    const where = route.filters;
    const { rows, units } = slice(dataset, { by: ["task"], where, measures: ["score", "pass_rate"] });
    const scoreOf = ({ estimates: [score] }: SliceRow) => score?.value ?? 2;
    const tasks = rows
      .sort((a, b) => scoreOf(a) - scoreOf(b))
      .map((row) => ({ ...row, ...entryOf(dataset, "task", at(row.units, 0)) }));
    return { tasks, units, pairs: slice(dataset, { by: ["model", "harness"], where }).rows };
  }, [dataset, route]);
  const wanted = search.toLowerCase().split(/\s+/);
  const found = tasks.filter(({ name, tags }) => {
    const text = [name, ...Object.values(tags).flat()].join(" ").toLowerCase();
    return wanted.every((word) => text.includes(word));
  });
  const { shown, more } = usePaged(found, "task");
  return (
    <>
      <div class="opening">
        <p class="eyebrow">{counted(found.length, "task")}</p>
        <h1>Tasks, hardest first</h1>
        <p class="lede">
          Each square is one pair, in the order of the ranking. If no pair passes a task, suspect the task.
        </p>
        <Caveats units={units} />
      </div>
      <Filters />
      <div class="toolbar">
        <input
          type="search"
          class="search"
          placeholder="Search names and tags"
          aria-label="Search tasks"
          onInput={({ currentTarget }) => setSearch(currentTarget.value)}
        />
        <Ramp domain={[0, 1]} />
      </div>
      <table class="list tasks">
        <thead>
          <tr>
            <th scope="col">Task</th>
            <th scope="col">Pairs</th>
            <FigureHeads beforeScore={["Passed"]} />
          </tr>
        </thead>
        <tbody>
          {shown.map(({ name, tags, units, estimates: [score, passed], scored, planned }) => (
            <tr key={name}>
              <th scope="row">
                <a href={link("task", { task: name })}>{name}</a> <UnitBadges units={units} />
                <TagList tags={tags} />
              </th>
              <td>
                <Strip units={units} pairs={pairs} />
              </td>
              <td class="number wide-only">{percent(passed?.value)}</td>
              <td class="number strong">
                {points(score?.value)}
                {scored < planned && <small>{`${scored} of ${planned}`}</small>}
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {found.length === 0 && <p class="empty">No task matches.</p>}
      {more}
    </>
  );
}

const heatOf = heatScale([0, 1]);

function Strip({ units, pairs }: { units: Units; pairs: SliceRow[] }) {
  const site = useSite();
  const estimator = new Estimator(site.dataset, SCORE);
  const groups = groupBy(site.dataset, units, ["model", "harness"]);
  const scores = new Map(groups.map(({ values, units }) => [values.join(), estimator.estimate(units)?.value]));
  return (
    <span class="strip">
      {pairs.map((pair) => {
        const { model, harness } = namesOf(pair);
        const score = scores.get(pair.values.join());
        return (
          <i
            key={pair.values.join()}
            class={heatOf(score)}
            title={`${pairText(site, model, harness)}: ${points(score)}`}
          />
        );
      })}
    </span>
  );
}
