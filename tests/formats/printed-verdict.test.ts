import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import * as fc from "fast-check";
import { awkProgramOf, type ParserName } from "../../src/benchmarks/terminal-bench/verdict.ts";
import { Project } from "../support/project.ts";

const out = new Project().path;
const SUMMARY = "===== short test summary info =====";

function verdictOf(parser: ParserName, ...lines: string[]): string {
  execFileSync("awk", ["-v", `out=${out}`, awkProgramOf(parser)], { input: lines.join("\n") });
  return readFileSync(`${out}/reward.txt`, "utf8").trim();
}

test("after the first summary, the last status of every test must be a pass", () => {
  const passes = ["PASSED", "SKIPPED", "XFAIL"];
  const result = fc.record({
    status: fc.constantFrom(...passes, ...passes, "FAILED", "XPASS", "ERROR"),
    file: fc.constantFrom("a.py", "b.py"),
    name: fc.constantFrom("one", "Class::one", "two[x y]"),
    isColoured: fc.boolean(),
  });
  fc.assert(
    fc.property(fc.array(fc.array(result, { maxLength: 3 }), { minLength: 1, maxLength: 3 }), (runs) => {
      const lines = runs.flatMap((run) => [
        SUMMARY,
        ...run.map(({ status, file, name, isColoured }) => {
          const line = `${isColoured ? `\x1b[32m${status}\x1b[0m` : status} ${file}::${name}`;
          return status === "FAILED" ? `${line} - assert 0\r` : line;
        }),
        "it FAILED nothing",
      ]);
      const last = new Map(runs.flat().map(({ name, status }) => [name, status]));
      const expected = [...last.values()].every((status) => passes.includes(status));
      assert.equal(verdictOf("pytest", "ERROR before the summary", ...lines), expected ? "1" : "0");
    }),
    { seed: 1, numRuns: 100 },
  );
  assert.equal(verdictOf("pytest", "PASSED a.py::one"), "");
});

test("the parsers of adapted benchmarks read their own markers", () => {
  const marked = [
    ["swebench", "SWEBench", "PASSED"],
    ["sweperf", "SWE-Perf", "PASSED"],
    ["mlebench", "MLEBench", "ALL TESTS PASSED"],
  ] as const;
  for (const [parser, name, pass] of marked) {
    const [start, end] = [`${name} results starts here`, `${name} results ends here`];
    assert.equal(verdictOf(parser, "FAILED", start, pass, end, "FAILED"), "1");
    assert.equal(verdictOf(parser, start, `NOT ${pass}`, end), "0");
    assert.equal(verdictOf(parser, start, pass, end, start, "FAILED", end), "0");
    assert.equal(verdictOf(parser, start, pass), "");
  }
  assert.equal(verdictOf("swelancer", "SWE Lancer Success"), "1");
  assert.equal(verdictOf("swelancer", "user_tool", "completed"), "1");
  assert.equal(verdictOf("swelancer", "user_tool completed", "swe lancer failure"), "0");
});
