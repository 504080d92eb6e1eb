import type { Filter } from "../../../analysis/select.ts";
import { slice } from "../../../analysis/slice.ts";
import { points } from "../format.ts";
import { useSite } from "../site.ts";
import { HEAT_CLASSES, heatScale, scoreDomain } from "./heat.ts";
import { Name, pairText } from "./names.tsx";
import { type Standing, standingOf } from "./standing.tsx";

/** With the margins of the units that pass these filters. */
export function HeatMapOfUnits({ pairs, where }: { pairs: Standing[]; where: readonly Filter[] }) {
  const { dataset } = useSite();
  const margin = (kind: string) => slice(dataset, { by: [kind], where }).rows.map((row) => standingOf(row));
  return <HeatMap pairs={pairs} models={margin("model")} harnesses={margin("harness")} />;
}

export function HeatMap({ pairs, models, harnesses }: Record<"pairs" | "models" | "harnesses", Standing[]>) {
  const site = useSite();
  const byNames = new Map(pairs.map((pair) => [pair.names.join("\n"), pair]));
  const domain = scoreDomain(pairs.flatMap(({ score }) => score?.value ?? []));
  const heatOf = heatScale(domain);
  const nameOf = ({ names }: Standing) => String(names[0]);

  const cell = (model: string, harness: string) => {
    const pair = byNames.get(`${model}\n${harness}`);
    if (!pair) return <span class="cell heat-none">not run</span>;
    const { score, rank, href, note, badge } = pair;
    return (
      <a
        class={`cell ${heatOf(score?.value)} ${rank === null ? "unranked" : ""}`}
        href={href}
        aria-label={href && `${pairText(site, model, harness)}: ${points(score?.value)}${note && `, ${note}`}`}
      >
        <b>
          {points(score?.value)} {badge}
        </b>
        <small>{note}</small>
      </a>
    );
  };

  return (
    <>
      <div class="scroller">
        <table class="heat-map">
          <thead>
            <tr>
              <td />
              {harnesses.map((harness) => (
                <th key={nameOf(harness)} scope="col">
                  <Name kind="harness" name={nameOf(harness)} />
                </th>
              ))}
              <th scope="col" class="mean">
                Mean
              </th>
            </tr>
          </thead>
          <tbody>
            {models.map((model) => (
              <tr key={nameOf(model)}>
                <th scope="row">
                  <Name kind="model" name={nameOf(model)} />
                </th>
                {harnesses.map((harness) => (
                  <td key={nameOf(harness)}>{cell(nameOf(model), nameOf(harness))}</td>
                ))}
                <Mean of={model} />
              </tr>
            ))}
          </tbody>
          <tfoot>
            <tr>
              <th scope="row" class="mean">
                Mean
              </th>
              {harnesses.map((harness) => (
                <Mean key={nameOf(harness)} of={harness} />
              ))}
            </tr>
          </tfoot>
        </table>
      </div>
      <p class="legend">
        <Ramp domain={domain} />
        {[...pairs, ...models, ...harnesses].some(({ rank }) => rank === null) &&
          "Hatched cells and means in brackets lack results that the others have."}
      </p>
    </>
  );
}

function Mean({ of: { score, rank } }: { of: Standing }) {
  const text = points(score?.value);
  return <td class="mean">{rank === null && score ? `(${text})` : text}</td>;
}

export function Ramp({ domain }: { domain: [number, number] }) {
  return (
    <span class="ramp" aria-hidden="true">
      {Math.round(domain[0] * 100)}
      {HEAT_CLASSES.map((step) => (
        <i key={step} class={step} />
      ))}
      {Math.round(domain[1] * 100)}
    </span>
  );
}
