/** A tag's value with the levels above it: `top` and `top/sub`. */
export function levelsOf(value: string): string[] {
  return value.split("/").map((_, level, parts) => parts.slice(0, level + 1).join("/"));
}

/** After a tag's key, it stands for the first level of its values. */
export const TOP_LEVEL = ":top";

export function topOf(value: string): string {
  return value.split("/")[0] ?? value;
}
