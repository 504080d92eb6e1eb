import { closest, distance } from "fastest-levenshtein";

const MAX_LISTED = 24;

/** The remedy for a word that is not among `known`: the likely spelling, or else the choices. */
export function didYouMean(word: string, known: readonly string[]): string {
  if (known.length === 0) return "Remove it.";
  const meant = likelyMeant(word, known);
  if (meant !== undefined) return `Did you mean "${meant}"?`;
  return `Choose from: ${known.slice(0, MAX_LISTED).join(", ")}${known.length > MAX_LISTED ? ", …" : "."}`;
}

export function likelyMeant(word: string, known: readonly string[]): string | undefined {
  if (known.length === 0) return undefined;
  const typed = word.toLowerCase();
  const nearest = closest(typed, known);
  if (distance(typed, nearest.toLowerCase()) <= Math.max(1, typed.length / 3)) return nearest;
  // Two swapped letters count as two edits, which is too many for a short word.
  const [likely, rival] = known.filter((name) => lettersOf(name) === lettersOf(typed) || name.startsWith(`${typed}-`));
  return rival ? undefined : likely;
}

function lettersOf(word: string): string {
  return [...word].sort().join("");
}
