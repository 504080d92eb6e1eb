export interface Point {
  spend: number;
  score: number;
}

/** The points that no other beats on one count while matching it on the other, cheapest first. */
export function frontierOf<Item extends Point>(points: readonly Item[]): Item[] {
  const beats = (a: Point, b: Point) =>
    a.spend <= b.spend && a.score >= b.score && (a.spend < b.spend || a.score > b.score);
  return points.filter((point) => !points.some((other) => beats(other, point))).sort((a, b) => a.spend - b.spend);
}
