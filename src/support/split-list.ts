/** Splits at commas, except those of a glob's braces. */
export function splitList(list: string): string[] {
  return list
    .split(/,(?![^{]*\})/)
    .map((item) => item.trim())
    .filter(Boolean);
}
