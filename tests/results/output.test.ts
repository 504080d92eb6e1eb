import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import * as fc from "fast-check";
import { renderLeaderboard } from "../../src/cli/output/leaderboard.ts";
import { renderTable } from "../../src/cli/output/table.ts";
import { Project } from "../support/project.ts";
import { writeRun } from "../support/synthetic-results.ts";

const oneCell = (cell: unknown) => ({ columns: ["a"], rows: [[cell]] });
const anyText = fc.string({
  unit: fc.oneof(fc.string({ unit: "binary", maxLength: 1 }), fc.constantFrom(...'\n\r\t\x1b\x9b|\\"')),
});

test("a CSV cell cannot become a formula, and a negative number stays a number", () => {
  const csv = (cell: unknown) => renderTable(oneCell(cell), "csv").slice(2, -1);
  assert.deepEqual(["=A1", "+1", "-1+2", "@SUM(1)", " =A1", "x;=A1", 'say "a,b"', -1.5, null].map(csv), [
    "'=A1",
    "'+1",
    "'-1+2",
    "'@SUM(1)",
    "' =A1",
    '"x;=A1"',
    '"say ""a,b"""',
    "-1.5",
    '""',
  ]);
});

test("Markdown stays text, and ordinary names stay as they are", () => {
  const markdown = (cell: string) => renderTable(oneCell(cell), "markdown").split("\n")[2].slice(2, -2);
  assert.equal(markdown("<img> ![a](http://b) a|b `c` _d_"), "&lt;img> !\\[a\\](http\\://b) a\\|b \\`c\\` \\_d\\_");
  assert.equal(markdown("@someone"), "@&#8203;someone");
  assert.equal(markdown("cost_usd of gpt-4.1, pass@2"), "cost_usd of gpt-4.1, pass@2");
});

test("any text takes one line of a table and survives JSON", async () => {
  await fc.assert(
    fc.property(anyText, (text) => {
      for (const format of ["table", "markdown"] as const) {
        assert.match(renderTable(oneCell(text), format), /^(\P{Cc}*\n){3}$/u);
      }
      assert.deepEqual(JSON.parse(renderTable(oneCell(text), "json")), [{ a: text }]);
    }),
    { seed: 1 },
  );
});

test("columns line up under wide characters", () => {
  const table = {
    columns: ["name", "n"],
    rows: [
      ["模型名", 10],
      ["a", 2],
    ],
  };
  assert.equal(renderTable(table, "table"), "name     n\n──────  ──\n模型名  10\na        2\n");
});

test("the closing table shows one run, marks incomplete scores and labels scripted models", async () => {
  const results = join(new Project().path, "results");
  const shape = { tasks: ["a", "b"], models: ["real", "scripted-1"], harnesses: ["x", "y"] };
  await writeRun(results, {
    ...shape,
    outcome: ({ model, harness, task }) => {
      if (harness === "x") return { score: task === "a" ? 1 : 0.5 };
      return model === "real" && task === "a" ? { score: 1 } : { fault: "provider" };
    },
  });
  await writeRun(results, { ...shape, run: "later", outcome: () => ({ score: 0 }) });
  const [header, , real, scripted] = (await renderLeaderboard(results, "first"))
    .split("\n")
    .map((line) => line.trim().split(/ {2,}/));
  assert.deepEqual(header, ["model", "x", "y"]);
  assert.deepEqual(real, ["real", "0.750", "1.000 (1/2)"]);
  assert.deepEqual(scripted, ["scripted-1 (scripted)", "0.750", "– (0/2)"]);
});
