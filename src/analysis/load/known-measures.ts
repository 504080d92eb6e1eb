import { BENCHMARKS } from "../../benchmarks/index.ts";
import { InputError } from "../../support/errors.ts";
import { didYouMean } from "../../support/suggest.ts";
import { MEASURES, type Measure, measureOf, PASS_OF_K } from "../measures.ts";

export const MEASURE_NAMES = [
  ...MEASURES.map(({ name }) => name),
  ...BENCHMARKS.flatMap(({ measures = [] }) => measures),
];

export function knownMeasure(typed: string): Measure {
  const measure = measureOf(typed);
  if (MEASURE_NAMES.includes(measure.name) || PASS_OF_K.test(measure.name)) return measure;
  throw new InputError(`"${typed}" is not a measure. ${didYouMean(typed, [...MEASURE_NAMES, "pass@2", "pass^2"])}`);
}
