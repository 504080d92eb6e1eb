import { scaleLinear, scaleLog } from "d3-scale";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { at } from "../../../analysis/dataset.ts";
import type { SliceRow } from "../../../analysis/slice.ts";
import { counted, points } from "../format.ts";
import { replace } from "../route.ts";
import { useSite } from "../site.ts";
import { frontierOf } from "./frontier.ts";
import { scoreDomain } from "./heat.ts";
import { Pair, pairText } from "./names.tsx";
import { MEASURES, namesOf } from "./ranking.tsx";
import { Section } from "./section.tsx";

const HEIGHT = 320;
const MARGIN = { top: 14, right: 18, bottom: 30, left: 34 };
const SPENDS = MEASURES.slice(2);

/** Spends that differ by more than this factor are drawn on a log scale. */
const LOG_FROM = 12;

export function CostChart({ pairs }: { pairs: SliceRow[] }) {
  const site = useSite();
  const { route, link } = site;
  const [frame, width] = useWidth();
  const spendOf = (pair: SliceRow, measure: (typeof SPENDS)[number]) =>
    pair.estimates[MEASURES.indexOf(measure)]?.value;
  const measure =
    SPENDS.find(({ name }) => name === route.params.spend) ??
    SPENDS.find((measure) => pairs.some((pair) => spendOf(pair, measure))) ??
    at(SPENDS, 0);
  const dots = pairs.flatMap((pair) => {
    const [spend, score] = [spendOf(pair, measure), pair.estimates[0]?.value];
    return spend === undefined || score === undefined ? [] : { pair, spend, score, ...namesOf(pair) };
  });
  const frontier = frontierOf(dots.filter(({ pair }) => pair.rank !== null));

  const spends = dots.map(({ spend }) => spend);
  const [least, most] = [Math.min(...spends), Math.max(0, ...spends)];
  const across = [MARGIN.left + 10, width - MARGIN.right];
  const isLog = least > 0 && most / least > LOG_FROM;
  const x = isLog ? scaleLog([least / 1.3, most * 1.3], across) : scaleLinear([0, most || 1], across).nice(4);
  const y = scaleLinear(scoreDomain(dots.map(({ score }) => score)), [HEIGHT - MARGIN.bottom, MARGIN.top]);
  const ticks = isLog ? x.ticks().filter((tick) => tick.toExponential(0).startsWith("1")) : x.ticks(4);
  const steps = frontier.map(({ spend, score }, index) =>
    index ? `H${x(spend)}V${y(score)}` : `M${x(spend)},${y(score)}`,
  );

  const unknown = pairs.length - dots.length;
  const note = `The mean for a unit${isLog ? ", on a log scale" : ""}. No ranked pair does better for less than those on the line.`;
  return (
    <Section
      title={`${measure.title} against score`}
      note={note + (unknown ? ` Unknown for ${counted(unknown, "pair")}.` : "")}
    >
      <div class="switch">
        {SPENDS.map(({ name, title }) => (
          <button
            key={name}
            type="button"
            aria-pressed={name === measure.name}
            onClick={() => replace({ ...route, params: { spend: name } })}
          >
            {title}
          </button>
        ))}
      </div>
      <div ref={frame}>
        <svg class="chart" width="100%" height={HEIGHT} aria-label={`${measure.title} against score`}>
          {y.ticks(5).map((tick) => (
            <g key={tick} transform={`translate(0,${y(tick)})`}>
              <line class="grid" x1={MARGIN.left} x2={width} />
              <text class="tick end" x={MARGIN.left - 8} dy="0.32em">
                {Math.round(tick * 100)}
              </text>
            </g>
          ))}
          {ticks.map((tick) => (
            <text key={tick} class="tick" x={x(tick)} y={HEIGHT - 6}>
              {measure.format(tick)}
            </text>
          ))}
          <path class="frontier" d={steps.join("")} />
          {dots.toReversed().map((dot) => {
            const { model, harness, spend, score, pair } = dot;
            const isBest = frontier.includes(dot);
            return (
              <a key={pair.values.join()} href={link("units", { model, harness })} tabIndex={-1}>
                <title>{`${pairText(site, model, harness)}: ${points(score)} for ${measure.format(spend)}`}</title>
                <g
                  class={`dot ${isBest ? "best" : pair.rank === null ? "unranked" : ""}`}
                  transform={`translate(${x(spend)},${y(score)})`}
                >
                  <circle r="9" />
                  <text dy="0.35em">{pair.rank}</text>
                </g>
              </a>
            );
          })}
        </svg>
      </div>
      <ol class="key" aria-label="The frontier">
        {frontier.toReversed().map(({ pair, model, harness, spend }) => (
          <li key={pair.values.join()}>
            <span class="pin">{pair.rank}</span>
            <a href={link("units", { model, harness })}>
              <Pair model={model} harness={harness} />
            </a>
            <span class="number">{measure.format(spend)}</span>
          </li>
        ))}
      </ol>
    </Section>
  );
}

/** Drawn at its real size, so that its type is as large on a phone as anywhere. */
function useWidth() {
  const frame = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(600);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => entry && setWidth(entry.contentRect.width));
    if (frame.current) observer.observe(frame.current);
    return () => observer.disconnect();
  }, []);
  return [frame, width] as const;
}
