import { filterUnits } from "../../../analysis/select.ts";
import { slice } from "../../../analysis/slice.ts";
import { type Label, MEANINGS } from "../../../grade/attribution/labels.ts";
import { counted, points, range, words } from "../format.ts";
import { Causes } from "../parts/causes.tsx";
import { Caveats } from "../parts/caveats.tsx";
import { Filters } from "../parts/filters.tsx";
import { Pair } from "../parts/names.tsx";
import { UnitList } from "../parts/unit-list.tsx";
import { useSite } from "../site.ts";

export function Units() {
  const { dataset, route } = useSite();
  const { model, harness, task, ...outcome } = route.params;
  const scope = { ...(model && { model }), ...(harness && { harness }), ...(task && { task }) };
  const { rows, units } = slice(dataset, { by: [], where: [...route.filters, ...filtersOf(scope)] });
  const shown = filterUnits(dataset, units, filtersOf(outcome));
  const [all] = rows;
  const score = all?.estimates[0];
  const isPair = model && harness;
  const cause = outcome.failure ? words(outcome.failure) : outcome.cause && `Error: ${outcome.cause}`;
  return (
    <>
      <div class="opening">
        <p class="eyebrow">{[counted(shown.length, "unit"), task, cause].filter(Boolean).join(" · ")}</p>
        <h1>{isPair ? <Pair model={model} harness={harness} /> : cause || "All units"}</h1>
        {isPair && score && (
          <p class="lede">
            Scores <strong>{points(score.value)}</strong>
            {range(score) && ` (${range(score)})`}, with {all.scored} of {counted(all.planned, "unit")} scored.
          </p>
        )}
        {!isPair && outcome.failure && <p class="lede">{MEANINGS[outcome.failure as Label]}.</p>}
        <Caveats units={units} />
      </div>
      <Filters />
      <div class="columns lopsided">
        <UnitList units={shown} />
        <Causes units={units} scope={scope} />
      </div>
    </>
  );
}

function filtersOf(params: Record<string, string>) {
  return Object.entries(params).map(([dimension, value]) => ({ dimension, values: [value] }));
}
