import { scaleLinear, scaleLog } from "d3-scale";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { frontierOf, type Point } from "./frontier.ts";
import { scoreDomain } from "./heat.ts";

interface Dot extends Point {
  series: number;
  isRanked: boolean;
  label: string;
  title: string;
  href: string;
}

const HEIGHT = 340;
const MARGIN = { top: 26, right: 22, bottom: 32, left: 32 };
const LABEL = { height: 15, characterWidth: 6.2 };

/** Spends that differ by more than this factor are drawn on a log scale. */
const LOG_FROM = 12;

/** Five shapes and six colours make thirty markers, of which the first five need no colour to be told apart. */
const SHAPES = [
  "M-5.5 0a5.5 5.5 0 0 0 11 0a5.5 5.5 0 0 0-11 0",
  "M-5-5h10v10h-10z",
  "M0-7l7 12h-14z",
  "M0-7l7 7l-7 7l-7-7z",
  "M0 7l7-12h-14z",
];
const COLOURS = 6;

export function Marker({ series }: { series: number }) {
  return <path class={`marker series-${series % COLOURS}`} d={SHAPES[series % SHAPES.length]} />;
}

export function Scatter({ dots, format }: { dots: Dot[]; format(spend: number): string }) {
  const [frame, width] = useWidth();
  const spends = dots.map(({ spend }) => spend);
  const [least, most] = [Math.min(...spends), Math.max(0, ...spends)];
  const across = [MARGIN.left + 12, width - MARGIN.right];
  const isLog = least > 0 && most / least > LOG_FROM;
  const x = isLog ? scaleLog([least / 1.5, most * 1.2], across) : scaleLinear([0, most || 1], across).nice(4);
  const y = scaleLinear(scoreDomain(dots.map(({ score }) => score)), [HEIGHT - MARGIN.bottom, MARGIN.top]);
  const leading = width > 500 && most / least < 1000 ? /^[13]/ : /^1/;
  const ticks = isLog ? x.ticks().filter((tick) => leading.test(tick.toExponential(0))) : x.ticks(4);

  const frontier = frontierOf(dots.filter(({ isRanked }) => isRanked));
  const line = frontier.map(({ spend, score }, index) =>
    index ? `H${x(spend)}V${y(score)}` : `M${x(spend)},${y(score)}`,
  );
  const labelled: Dot[] = [];
  for (const dot of frontier.toReversed()) {
    const above = labelled.at(-1);
    if (!above || y(dot.score) - y(above.score) >= LABEL.height) labelled.push(dot);
  }

  return (
    <div ref={frame}>
      <svg class="chart" width="100%" height={HEIGHT} aria-label="Each pair's spend and score">
        {y.ticks(5).map((tick) => (
          <g key={tick} transform={`translate(0,${y(tick)})`}>
            <line class="grid" x1={MARGIN.left} x2={width} />
            <text class="end" x={MARGIN.left - 8} dy="0.32em">
              {Math.round(tick * 100)}
            </text>
          </g>
        ))}
        {isLog && (
          <text class="end" x={width} y={HEIGHT - MARGIN.bottom - 6}>
            log scale
          </text>
        )}
        {ticks.map((tick) => (
          <text key={tick} x={x(tick)} y={HEIGHT - 6}>
            {format(tick)}
          </text>
        ))}
        {frontier.length > 0 && <path class="frontier" d={`${line.join("")}H${width}`} />}
        {/* Above and to the left of the frontier there is no ranked pair to cover. */}
        {labelled.map(({ label, spend, score }) => (
          <text
            key={label}
            class="label end"
            x={Math.max(x(spend) + 4, MARGIN.left + label.length * LABEL.characterWidth)}
            y={y(score) - 11}
          >
            {label}
          </text>
        ))}
        {dots.map(({ href, title, spend, score, series, isRanked }) => (
          <a key={href} href={href} class={isRanked ? "" : "unranked"}>
            <title>{title}</title>
            <g transform={`translate(${x(spend)},${y(score)})`}>
              <circle r="11" />
              <Marker series={series} />
            </g>
          </a>
        ))}
      </svg>
    </div>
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
