import assert from "node:assert/strict";
import { test } from "node:test";
import { frontierOf } from "../../src/site/client/parts/frontier.ts";

test("the frontier keeps ties, and drops a pair that costs more for the same score", () => {
  const points = [
    [3, 0.9],
    [1, 0.5],
    [1, 0.5],
    [2, 0.5],
    [1, 0.4],
  ].map(([spend = 0, score = 0]) => ({ spend, score }));
  assert.deepEqual(frontierOf(points), [points[1], points[2], points[0]]);
});
