import { at } from "../../../analysis/dataset.ts";
import type { SliceRow } from "../../../analysis/slice.ts";
import { counted, points } from "../format.ts";
import { replace } from "../route.ts";
import { useSite } from "../site.ts";
import { Name, pairText } from "./names.tsx";
import { Marker, Scatter } from "./scatter.tsx";
import { Section } from "./section.tsx";
import { MEASURES, namesOf } from "./standing.tsx";

const SPENDS = MEASURES.slice(2);

export function CostChart({ pairs }: { pairs: SliceRow[] }) {
  const site = useSite();
  const { route, link, dataset } = site;
  const spendOf = (pair: SliceRow, measure: (typeof SPENDS)[number]) =>
    pair.estimates[MEASURES.indexOf(measure)]?.value;
  const measure =
    SPENDS.find(({ name }) => name === route.params.spend) ??
    SPENDS.find((measure) => pairs.some((pair) => spendOf(pair, measure))) ??
    at(SPENDS, 0);
  // Of the whole site, so that a harness keeps its marker under any filter.
  const harnesses = [...new Set(dataset.entries.harness.map(({ name }) => name))].sort();
  const dots = pairs.flatMap((pair) => {
    const [spend, score] = [spendOf(pair, measure), pair.estimates[0]?.value];
    if (spend === undefined || score === undefined) return [];
    const { model, harness } = namesOf(pair);
    const label = pairText(site, model, harness);
    return {
      ...{ spend, score, label },
      series: harnesses.indexOf(harness),
      isRanked: pair.rank !== null,
      title: `${label}: ${points(score)} for ${measure.format(spend)}`,
      href: link("units", { model, harness }),
    };
  });
  const unknown = pairs.length - dots.length;
  return (
    <Section
      title={`${measure.title} against score`}
      note={`The mean for a unit. No ranked pair does better for less than those on the line.${
        unknown > 0 ? ` Unknown for ${counted(unknown, "pair")}.` : ""
      }`}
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
      <Scatter dots={dots} format={measure.format} />
      <ul class="legend">
        {harnesses.map(
          (name, series) =>
            dots.some((dot) => dot.series === series) && (
              <li key={name}>
                <svg viewBox="-7 -7 14 14" aria-hidden="true">
                  <Marker series={series} />
                </svg>
                <Name kind="harness" name={name} />
              </li>
            ),
        )}
        {dots.some(({ isRanked }) => !isRanked) && <li>Hollow markers are not ranked.</li>}
      </ul>
    </Section>
  );
}
