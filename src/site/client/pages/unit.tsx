import { allUnits, at, entryOf } from "../../../analysis/dataset.ts";
import { Caveats } from "../parts/caveats.tsx";
import { outcomeText, pairText } from "../parts/names.tsx";
import { Fold, StoredText } from "../parts/text.tsx";
import { UnitView } from "../parts/unit-view.tsx";
import { go } from "../route.ts";
import { findUnit, type ShownUnit, unitAt, useSite } from "../site.ts";

export function UnitPage() {
  const site = useSite();
  const { a = "", b } = site.route.params;
  const first = findUnit(site, a);
  const units = b ? [first, findUnit(site, b)] : [first];
  const tasks = [...new Map(units.map((unit) => [unit.task, unit])).values()];
  return (
    <>
      <div class="opening">
        <p class="eyebrow">{b ? "Two units side by side" : "Unit"}</p>
        <h1>
          {tasks.map(({ task }, index) => (
            <>
              {index > 0 && " and "}
              <a href={site.link("task", { task })}>{task}</a>
            </>
          ))}
        </h1>
        <Caveats units={units.map(({ position }) => position)} />
        {tasks.map(({ task, position }) => {
          const prompt = site.prompts[at(site.dataset.keys.task, position)];
          return (
            prompt && (
              <Fold key={task} summary={`Prompt of ${task}`}>
                <StoredText name={prompt} kind="prose" />
              </Fold>
            )
          );
        })}
      </div>
      <Rivals unit={first} chosen={units[1]} />
      <div class={b ? "sides two" : "sides"}>
        {units.map((unit, index) => (
          <UnitView key={`${index} ${unit.id}`} unit={unit} />
        ))}
      </div>
    </>
  );
}

function Rivals({ unit, chosen }: { unit: ShownUnit; chosen?: ShownUnit }) {
  const site = useSite();
  const { dataset, route } = site;
  const isRival = (position: number) =>
    position === chosen?.position ||
    (position !== unit.position && entryOf(dataset, "task", position).name === unit.task);
  const rivals = allUnits(dataset)
    .filter(isRival)
    .map((position) => unitAt(site, position));
  return (
    <label class="filters choice">
      Compare with
      <select
        value={chosen?.id ?? ""}
        onChange={({ currentTarget: { value } }) =>
          go({ ...route, params: { a: unit.id, ...(value && { b: value }) } })
        }
      >
        <option value="">nothing</option>
        {rivals.map((rival) => (
          <option key={rival.id} value={rival.id}>
            {pairText(site, rival.model, rival.harness)}
            {rival.repeat > 1 && `, repeat ${rival.repeat}`}
            {rival.run !== unit.run && `, in ${rival.run}`}: {outcomeText(rival)}
          </option>
        ))}
      </select>
    </label>
  );
}
