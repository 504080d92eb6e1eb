// format-1/ is two units of a real run of scripted models, one with its evidence. People hold results like these, so
// never edit it to make a test pass: migrate when reading, and give a new format a folder of its own.

import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { textOfSite } from "../site/support.ts";
import { Project, type Row } from "../support/project.ts";

const STORED = join(import.meta.dirname, "format-1");
const ANSWER = "I have looked at the files, and will leave the rest to you.";

const project = new Project();
cpSync(STORED, join(project.path, "results"), { recursive: true });

test("sql reads the units, checks, calls and labels of format 1", async () => {
  const rows = await project.sql(`
    SELECT model, status, score, failure, failure_source, input_tokens, duration_ms,
      (SELECT count(*) FROM checks c WHERE c.unit = u.unit AND NOT passed) AS failed_checks,
      (SELECT max(result) FROM tool_calls c WHERE c.unit = u.unit) AS result
    FROM units u WHERE NOT passed`);
  assert.deepEqual(rows.map(Object.values), [
    ["scripted-sloppy", "scored", 0, "other", "person", 621, 1654, 6, "contract\n"],
  ]);
});

test("slice scores format 1 by its tags", async () => {
  const { stdout } = await project.expect(0, "slice", "--by", "model,scenario:top", "--format", "json");
  assert.deepEqual(
    JSON.parse(stdout).map((row: Row) => [row.model, row["scenario:top"], row.score, row.scripted]),
    [
      ["scripted-careful", "legal", 1, true],
      ["scripted-sloppy", "legal", 0, true],
    ],
  );
});

test("show prints the steps, checks and files of format 1", async () => {
  const { stdout } = await project.expect(0, "show", "50df");
  for (const text of ["ls '/workspace'", ANSWER, "terms.json does not exist", "contract/amendment-3.md"]) {
    assert.ok(stdout.includes(text), text);
  }
});

test("a site is built from format 1", async () => {
  const { stderr } = await project.expect(0, "site");
  assert.match(stderr, /a site of 2 units/);
  const site = textOfSite(join(project.path, "site"));
  for (const text of [ANSWER, "contract-renewal", "contract/amendment-3.md"]) assert.ok(site.includes(text), text);
});

test("format 1 is imported under another name", async () => {
  const other = new Project();
  await other.expect(0, "import", STORED, "--as", "old");
  assert.deepEqual((await other.sql("SELECT run, score, failure FROM units ORDER BY score")).map(Object.values), [
    ["old", 0, "other"],
    ["old", 1, null],
  ]);
});
