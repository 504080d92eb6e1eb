import type { Filter } from "../../../analysis/select.ts";
import { type SliceRow, slice } from "../../../analysis/slice.ts";
import { points, range } from "../format.ts";
import { useSite } from "../site.ts";
import { Sealed } from "./caveats.tsx";
import { HEAT_CLASSES, heatScale, scoreDomain } from "./heat.ts";
import { Name, pairText } from "./names.tsx";

interface Props {
  where: readonly Filter[];
  /** A slice by model and harness. */
  pairs: SliceRow[];
  hrefOf(pair: SliceRow): string;
}

export function HeatMap({ where, pairs, hrefOf }: Props) {
  const site = useSite();
  const models = slice(site.dataset, { by: ["model"], where }).rows;
  const harnesses = slice(site.dataset, { by: ["harness"], where }).rows;
  const byNames = new Map(pairs.map((pair) => [pair.values.join("\n"), pair]));
  const domain = scoreDomain(pairs.flatMap(({ estimates: [score] }) => score?.value ?? []));
  const heatOf = heatScale(domain);
  const nameOf = ({ values }: SliceRow) => String(values[0]);

  const cell = (model: string, harness: string) => {
    const pair = byNames.get(`${model}\n${harness}`);
    if (!pair) return <span class="cell heat-none">not run</span>;
    const [score] = pair.estimates;
    const isWhole = pair.scored === pair.planned;
    const note = isWhole
      ? pair.rank === null
        ? "other tasks"
        : range(score)
      : `${pair.scored} of ${pair.planned} scored`;
    return (
      <a
        class={`cell ${heatOf(score?.value)} ${pair.rank === null ? "unranked" : ""}`}
        href={hrefOf(pair)}
        aria-label={`${pairText(site, model, harness)}: ${points(score?.value)}${note && `, ${note}`}`}
      >
        <b>
          {points(score?.value)} <Sealed units={pair.units} />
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
                <Mean row={model} />
              </tr>
            ))}
          </tbody>
          <tfoot>
            <tr>
              <th scope="row" class="mean">
                Mean
              </th>
              {harnesses.map((harness) => (
                <Mean key={nameOf(harness)} row={harness} />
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

function Mean({ row: { estimates, rank } }: { row: SliceRow }) {
  const text = points(estimates[0]?.value);
  return <td class="mean">{rank === null && estimates[0] ? `(${text})` : text}</td>;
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
