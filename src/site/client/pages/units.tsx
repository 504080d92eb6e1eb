import { KINDS } from "../../../analysis/dataset.ts";
import { slice } from "../../../analysis/slice.ts";
import { counted, points, range, words } from "../format.ts";
import { Causes } from "../parts/causes.tsx";
import { Filters } from "../parts/filters.tsx";
import { Caveats, Pair } from "../parts/names.tsx";
import { UnitList } from "../parts/unit-list.tsx";
import { causeOf, useSite } from "../site.ts";

export function Units() {
  const site = useSite();
  const { params, filters } = site.route;
  const { model, harness, task, cause } = params;
  const scope = KINDS.flatMap((kind) => (params[kind] ? { dimension: kind, values: [params[kind]] } : []));
  const { rows, units } = slice(site.dataset, { by: [], where: [...filters, ...scope] });
  const shown = cause ? units.filter((unit) => causeOf(site, unit)?.name === cause) : units;
  const [all] = rows;
  const score = all?.estimates[0];
  const isPair = model && harness;
  return (
    <>
      <div class="opening">
        <p class="eyebrow">
          {[counted(shown.length, "unit"), task, cause && words(cause)].filter(Boolean).join(" · ")}
        </p>
        <h1>{isPair ? <Pair model={model} harness={harness} /> : cause ? words(cause) : "All units"}</h1>
        {isPair && score && (
          <p class="lede">
            Scores <strong>{points(score.value)}</strong>
            {range(score) && ` (${range(score)})`}, with {all.scored} of {counted(all.planned, "unit")} scored.
          </p>
        )}
        <Caveats units={shown} />
      </div>
      <Filters />
      <div class={isPair ? "columns lopsided" : ""}>
        <UnitList units={shown} />
        {isPair && <Causes units={units} scope={params} />}
      </div>
    </>
  );
}
