import { closest, distance } from "fastest-levenshtein";

const MAX_LISTED = 24;

/** The remedy for a word that is not among `known`: the likely spelling, or else the choices. */
export function didYouMean(word: string, known: readonly string[]): string {
  if (known.length === 0) return "Remove it.";
  const typed = word.toLowerCase();
  const nearest = closest(typed, known);
  if (distance(typed, nearest.toLowerCase()) <= Math.max(1, typed.length / 3)) return `Did you mean "${nearest}"?`;
  return `Choose from: ${known.slice(0, MAX_LISTED).join(", ")}${known.length > MAX_LISTED ? ", …" : "."}`;
}
