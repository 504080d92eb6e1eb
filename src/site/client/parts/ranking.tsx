import { scaleLinear } from "d3-scale";
import type { SliceRow } from "../../../analysis/slice.ts";
import { amount, dollars, duration, percent, points, range } from "../format.ts";
import { useSite } from "../site.ts";
import { Sealed } from "./caveats.tsx";
import { scoreDomain } from "./heat.ts";
import { Pair } from "./names.tsx";

/** The measures of a leaderboard's slice, in the order of its estimates. */
export const MEASURES = [
  { name: "score", title: "Score", format: points },
  { name: "pass_rate", title: "Passed", format: percent },
  { name: "cost_usd", title: "Cost", format: dollars },
  { name: "tokens", title: "Tokens", format: amount },
  { name: "duration_ms", title: "Time", format: duration },
];

export function namesOf({ values: [model, harness] }: SliceRow) {
  return { model: String(model), harness: String(harness) };
}

export function Ranking({ pairs }: { pairs: SliceRow[] }) {
  const { link } = useSite();
  const bounds = pairs.flatMap(({ estimates: [score] }) =>
    score ? [score.low ?? score.value, score.high ?? score.value] : [],
  );
  const x = scaleLinear(scoreDomain(bounds), [0, 100]);
  const ticks = x.ticks(5);
  const at = (score: number) => `${x(score)}%`;
  return (
    <table class="list ranking">
      <thead>
        <tr>
          <th scope="col" class="rank" aria-label="Rank">
            #
          </th>
          <th scope="col">Model × harness</th>
          <th scope="col" class="number">
            Score
          </th>
          <th scope="col" class="interval" aria-label="95% interval">
            <svg aria-hidden="true">
              {ticks.map((tick) => (
                <text key={tick} x={at(tick)} y="14">
                  {Math.round(tick * 100)}
                </text>
              ))}
            </svg>
          </th>
          {MEASURES.slice(1).map(({ title }) => (
            <th key={title} scope="col" class="number wide-only">
              {title}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {pairs.map((pair) => {
          const [score] = pair.estimates;
          return (
            <tr key={pair.values.join()} class={pair.rank === null ? "unranked" : ""}>
              <td class="rank">{pair.rank ?? "–"}</td>
              <th scope="row">
                <a href={link("units", namesOf(pair))}>
                  <Pair {...namesOf(pair)} />
                </a>{" "}
                <Sealed units={pair.units} />
                {pair.rank === null && <small>Not ranked: {whyUnranked(pair)}</small>}
              </th>
              <td class="number strong">{points(score?.value)}</td>
              <td class="interval">
                <svg role="img">
                  <title>{range(score) || "No interval"}</title>
                  {ticks.map((tick) => (
                    <line key={tick} class="grid" x1={at(tick)} x2={at(tick)} y2="100%" />
                  ))}
                  {score && (
                    <>
                      <line
                        class="span"
                        x1={at(score.low ?? score.value)}
                        x2={at(score.high ?? score.value)}
                        y1="50%"
                        y2="50%"
                      />
                      <circle cx={at(score.value)} cy="50%" r="4.5" />
                    </>
                  )}
                </svg>
              </td>
              {MEASURES.slice(1).map(({ name, format }, index) => (
                <td key={name} class="number wide-only">
                  {format(pair.estimates[index + 1]?.value)}
                </td>
              ))}
            </tr>
          );
        })}
      </tbody>
    </table>
  );
}

function whyUnranked({ error, pending, planned }: SliceRow): string {
  const gaps = [error > 0 && `${error} in error`, pending > 0 && `${pending} pending`].filter(Boolean);
  return gaps.length > 0 ? `${gaps.join(" and ")} of ${planned}` : "it was not given the same tasks";
}
