import assert from "node:assert/strict";
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import * as fc from "fast-check";
import { gaiaAnswerIn } from "../../src/benchmarks/gaia/check.ts";
import { matchesLeniently } from "../../src/benchmarks/gaia/lenient.ts";
import { matchesOfficially } from "../../src/benchmarks/gaia/official.ts";
import { findTasks } from "../../src/catalog/tasks/find-tasks.ts";
import type { Task } from "../../src/catalog/tasks/task.ts";
import { openDatabase } from "../../src/results/database.ts";
import { sqlString } from "../../src/results/sql-text.ts";
import { grade } from "../grade/support.ts";
import { promptRunner, tasks } from "../support/agents.ts";
import { type Files, Project } from "../support/project.ts";

const ROWS = [
  { task_id: "sum", Question: "What is the total?", Level: 1, "Final answer": "4180.5", file_name: "sales.csv" },
  { task_id: "town", Question: "Which town?", Level: 3, "Final answer": "Zurénne", file_name: "" },
];
const jsonl = (rows: object[]) => rows.map((row) => JSON.stringify(row)).join("\n");
const read = (files: Files) => findTasks(new Project(files).path);
const summary = (found: Task[]) =>
  found.map(({ id, prompt, tags, files, grading }) => [id, prompt, tags, files.map(({ path }) => path), grading]);

test("the scorer gives the official verdict on all 49 recorded cases", () => {
  const lines = readFileSync(join(import.meta.dirname, "gaia-scorer-cases.jsonl"), "utf8")
    .trim()
    .split("\n");
  assert.equal(lines.length, 49);
  for (const line of lines) {
    const { answer, truth, official } = JSON.parse(line);
    assert.equal(matchesOfficially(answer, truth), official, line);
  }
});

test("a number matches however it is written, and no other number matches even leniently", async () => {
  const cents = fc.integer({ min: -1e9, max: 1e9 }).map((count) => count / 100);
  await fc.assert(
    fc.property(cents, cents, (number, other) => {
      const grouped = number.toLocaleString("en-US");
      for (const form of [` ${number}\n`, number.toExponential(), number.toFixed(4), `$${grouped}`]) {
        assert.ok(matchesOfficially(form, String(number)), form);
      }
      assert.ok(!matchesOfficially(`${grouped} km`, String(number)));
      assert.ok(matchesLeniently(`${grouped} km`, String(number)));
      assert.equal(matchesLeniently(`${other} km`, String(number)), other === number);
    }),
    { seed: 5 },
  );
});

test("a list matches in any letter case and spacing, but only in its order", async () => {
  const words = fc.uniqueArray(fc.stringMatching(/^[b-h]{2,8}$/), { minLength: 2, maxLength: 6 });
  await fc.assert(
    fc.property(words, (items) => {
      assert.ok(matchesOfficially(items.join(" ;").toUpperCase(), items.join(", ")));
      assert.ok(!matchesLeniently(items.toReversed().join(", "), items.join(", ")));
    }),
    { seed: 5 },
  );
});

test("the lenient score forgives units and format, and nothing else", () => {
  const forgiven = [
    ["73 元", "73"],
    ["€73", "73"],
    ["12 m^2", "12"],
    ["−73", "-73"],
    ["three", "3"],
    ["4180", "4,180"],
    ["58.00", "$58"],
    ["[teal, ochre].", "teal, ochre"],
    ["teal and ochre", "teal, ochre"],
    ["1,500 kg, 20 kg", "1500, 20"],
    ["The Zurenne", "Zurénne"],
  ];
  const wrong = [
    ["73 or 74", "73"],
    ["73 million", "73"],
    ["one hundred", "1"],
    ["5 kg", "5 km"],
    ["-73", "73"],
    ["v1.5 beta, x", "v15 beta, x"],
    ["not teal", "teal"],
    ["", "0"],
  ];
  for (const [answer = "", truth = ""] of forgiven) {
    assert.deepEqual([matchesOfficially(answer, truth), matchesLeniently(answer, truth)], [false, true], answer);
  }
  for (const [answer = "", truth = ""] of wrong) assert.ok(!matchesLeniently(answer, truth), answer);
});

test("the answer is the line after the last marker", () => {
  for (const reply of [
    "I end with FINAL ANSWER: [YOUR FINAL ANSWER].\nFINAL ANSWER: 7, 8\r\nAnything else?",
    "**FINAL ANSWER:** 7, 8",
    "**Final Answer**: **7, 8**",
    "**FINAL ANSWER: 7, 8**",
    "FINAL ANSWER:\n\n`7, 8`",
    "7, 8\n",
  ]) {
    assert.equal(gaiaAnswerIn(reply), "7, 8", reply);
  }
});

test("a row becomes an open task with its attachment alone, and both scores", async () => {
  const found = await read({ "validation/metadata.jsonl": jsonl(ROWS), "validation/sales.csv": "4180.5" });
  const [sum, town] = found as [Task, Task];
  assert.match(sum.prompt, /FINAL ANSWER: \[YOUR FINAL ANSWER\].*What is the total\?.*\/workspace\/sales\.csv$/s);
  assert.deepEqual([sum.files.map(({ path }) => path), town.files], [["sales.csv"], []]);
  assert.deepEqual([town.tags.level, town.tags.complexity, town.tags.split], [["3"], ["L3"], ["validation"]]);
  assert.equal(sum.network, "public");
  assert.deepEqual(summary(await findTasks(sum.source)), summary(found));

  const scores = async (task: Task, answer: string) => {
    const { score, measures } = await grade(task, { answer });
    return [score, measures.gaia_exact, measures.gaia_lenient];
  };
  assert.deepEqual(await scores(sum, "So.\nFINAL ANSWER: 4180.50"), [1, 1, 1]);
  assert.deepEqual(await scores(sum, "FINAL ANSWER: 4180.5 euros"), [0, 0, 1]);
  assert.deepEqual(await scores(town, "FINAL ANSWER: Zure\u0301nne"), [0, 0, 1]);
  assert.deepEqual(await scores(town, ""), [0, 0, 0]);
});

test("Parquet, and JSONL as people save it, read the same, and a split's rows are read once", async () => {
  const project = new Project({ "a [1]/metadata.jsonl": jsonl(ROWS), "a [1]/sales.csv": "" });
  const expected = summary(await findTasks(project.path));
  assert.equal(expected.length, 2);

  const saved = `\ufeff\r\n${jsonl(ROWS).replaceAll("\n", "\r\n\r\n").replaceAll("Final answer", "FINAL ANSWER")}\r\n`;
  assert.deepEqual(summary(await read({ "dev.JSONL": saved, "sales.csv": "" })), expected);

  project.write({ "rows.txt": jsonl(ROWS.map((row) => ({ ...row, Level: String(row.Level) }))) });
  using database = await openDatabase();
  for (const name of ["metadata.parquet", "metadata.level1.parquet"]) {
    const [from, to] = [join(project.path, "rows.txt"), join(project.path, "a [1]", name)].map(sqlString);
    await database.run(`COPY (FROM read_json(${from})) TO ${to}`);
  }
  const found = await findTasks(project.path);
  assert.match(found[0]?.source ?? "", /metadata\.parquet$/);
  assert.deepEqual(summary(found), expected);
});

test("an attachment that is missing, a pointer or outside its folder refuses its task alone", async () => {
  const names = ["gone.pdf", "../secret.txt", "link.txt", "pointer.png", "metadata.jsonl", ""];
  const project = new Project({
    "set/metadata.jsonl": jsonl(names.map((file_name, task_id) => ({ ...ROWS[0], task_id, file_name }))),
    "set/pointer.png": "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n",
    "secret.txt": "mine",
  });
  symlinkSync("../secret.txt", join(project.path, "set/link.txt"));
  const found = await findTasks(project.path);
  const reasons = [/is missing/, /not the name of a file/, /leads outside/, /git lfs pull/, /holds the answers/, /^$/];
  for (const [index, reason] of reasons.entries()) assert.match(found[index]?.refusal ?? "", reason);
  assert.deepEqual(
    found.flatMap(({ files }) => files),
    [],
  );
});

test("a snapshot in Hugging Face's cache keeps its attachments", async () => {
  const project = new Project({ "blobs/1": jsonl(ROWS), "blobs/2": "4180.5" });
  const split = join(project.path, "snapshots/test");
  mkdirSync(split, { recursive: true });
  symlinkSync("../../blobs/1", join(split, "metadata.jsonl"));
  symlinkSync("../../blobs/2", join(split, "sales.csv"));
  assert.equal((await findTasks(split))[0]?.files[0]?.type, "file");
});

test("a bad row is named by its line, and other data is left alone", async () => {
  await assert.rejects(read({ "a.jsonl": `${jsonl(ROWS)}\n{"task_id": ` }), /a\.jsonl:3: is not JSON/);
  await assert.rejects(read({ "a.jsonl": jsonl([...ROWS, { task_id: "x", Level: 1 }]) }), /:3: question: is missing/);
  await assert.rejects(read({ "a.jsonl": jsonl([...ROWS, ...ROWS]) }), /:3: the id "sum" is already used/);
  assert.deepEqual(await read({ "log.jsonl": jsonl([{ run: ROWS[0] }]), "b.parquet": "PAR1" }), []);
});

test("a hidden answer is never scored, however it is left out", async () => {
  const hidden = ["?", "", null, undefined].map((answer, task_id) => ({ ...ROWS[1], task_id, "Final answer": answer }));
  const found = await read({ "metadata.jsonl": jsonl([{ ...ROWS[1], task_id: "0-0-0-0-0" }, ...hidden]) });
  assert.equal(found.length, 4);
  for (const task of found) await assert.rejects(grade(task, { answer: "" }), { cause: "hidden_answer" });
});

test("a unit with a hidden answer stays pending, and a resume does not run it again", async () => {
  const project = new Project({
    ...promptRunner(),
    ...tasks({ hidden: { prompt: "echo FINAL ANSWER: 7", checks: [{ gaia_answer: "?" }] } }),
  });
  for (const _ of ["first", "resumed"]) {
    const { stderr } = await project.expect(3, "run", "--name", "test", "--harnesses", "shell");
    assert.match(stderr, /1 unit with a hidden answer ran/);
    assert.doesNotMatch(stderr, /To resume|1 error/);
  }
  assert.deepEqual(await project.sql("SELECT status, cause, score, attempt, grade FROM units"), [
    { status: "pending", cause: "hidden_answer", score: null, attempt: 1, grade: 1 },
  ]);
});
