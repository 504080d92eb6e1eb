import { scaleLinear } from "d3-scale";
import { points, range } from "../format.ts";
import { scoreDomain } from "./heat.ts";
import { Pair } from "./names.tsx";
import type { Standing } from "./standing.tsx";

export function Ranking({ pairs }: { pairs: Standing[] }) {
  const bounds = pairs.flatMap(({ score }) => (score ? [score.low ?? score.value, score.high ?? score.value] : []));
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
          {Object.keys(pairs[0]?.figures ?? {}).map((title) => (
            <th key={title} scope="col" class="number wide-only">
              {title}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {pairs.map(({ names: [model = "", harness = ""], rank, score, href, badge, whyUnranked, figures }) => (
          <tr key={`${model}\n${harness}`} class={rank === null ? "unranked" : ""}>
            <td class="rank">{rank ?? "–"}</td>
            <th scope="row">
              <a href={href}>
                <Pair model={model} harness={harness} />
              </a>{" "}
              {badge}
              {rank === null && <small>Not ranked: {whyUnranked}</small>}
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
            {Object.entries(figures).map(([title, figure]) => (
              <td key={title} class="number wide-only">
                {figure}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
