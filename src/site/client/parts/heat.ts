import { scaleLinear, scaleQuantize } from "d3-scale";

/** One class for each step of the palette. Lightness alone carries the order, so no hue need be told from another. */
export const HEAT_CLASSES = [0, 1, 2, 3, 4, 5, 6].map((step) => `heat-${step}`);

/** Narrower than this, and differences that are only noise would get the whole palette. */
const MIN_SPAN = 0.2;

/** Round bounds that hold every score. */
export function scoreDomain(scores: readonly number[]): [number, number] {
  if (scores.length === 0) return [0, 1];
  const high = Math.max(...scores, MIN_SPAN);
  const [low = 0, top = 1] = scaleLinear([Math.min(...scores, high - MIN_SPAN), high], [0, 1])
    .nice(5)
    .domain();
  return [Math.max(0, low), Math.min(1, top)];
}

export function heatScale(domain: [number, number]): (score: number | null | undefined) => string {
  const scale = scaleQuantize(domain, HEAT_CLASSES);
  return (score) => (score === null || score === undefined ? "heat-none" : scale(score));
}
