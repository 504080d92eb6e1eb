import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import OpenAI from "openai";
import { answerProblem, matchesUrl, pageProblem } from "../../src/benchmarks/webarena/check.ts";
import { readModels } from "../../src/catalog/models/model.ts";
import { findTasks } from "../../src/catalog/tasks/find-tasks.ts";
import type { Task } from "../../src/catalog/tasks/task.ts";
import { UNKNOWN_TOKENS } from "../../src/gateway/record/usage.ts";
import { textOf } from "../../src/library/mutate/task-code.ts";
import { grade, verdictFor } from "../grade/support.ts";
import { remoteModel, tasks } from "../support/agents.ts";
import { type Files, Project } from "../support/project.ts";
import { startProvider } from "../support/provider.ts";
import { answering, arenaFile, onPage, startForum } from "./webarena-support.ts";

const FORUM = "http://forum.test:9999";
const SITES = { "webarena.yaml": { sites: { REDDIT: `${FORUM}/` } } };
const read = (rows: object[], files: Files = {}) =>
  findTasks(new Project({ ...SITES, "config_files/test.raw.json": arenaFile(rows), ...files }).path);
const taskOf = async (row: object) => (await read([row]))[0] as Task;

test("a task gets its sites' addresses and cookies, and asks for those hosts alone", async () => {
  const cookies = ["forum.test", "bank.test"].map((domain) => ({ name: "session", value: `of-${domain}`, domain }));
  const row = { ...answering({ exact_match: "__REDDIT__/f/knots" }), storage_state: "./.auth/reddit_state.json" };
  const [task, other] = await read([row], {
    ".auth/reddit_state.json": JSON.stringify({ cookies }),
    "config_files/0.json": arenaFile([row]),
  });
  assert.deepEqual(
    [task?.id, task?.network, task?.tags.site, other],
    ["webarena-0", ["forum.test:9999"], ["reddit"], undefined],
  );
  assert.match(
    task?.prompt ?? "",
    /starting at http:\/\/forum\.test:9999\n.*cookies\.txt.*final_url\.txt.*FINAL ANSWER:/s,
  );
  assert.doesNotMatch(task?.prompt ?? "", /knots/);
  for (const file of task?.files ?? []) assert.deepEqual(textOf(file)?.match(/of-[\w.]+/g), ["of-forum.test"]);
  assert.equal((await grade(task as Task, { answer: `Found.\nFINAL ANSWER: "${FORUM}/f/KNOTS"` })).score, 1);
});

test("one task with its addresses filled in reads the same however it is saved, and needs no list of sites", async () => {
  const [row] = JSON.parse(arenaFile([answering({ exact_match: "a" })]).replaceAll("__REDDIT__", FORUM));
  const saved = `\ufeff${JSON.stringify(row, null, 2).replaceAll("\n", "\r\n").replace('"intent"', '"Intent"')}\r\n\r\n`;
  const [task] = await findTasks(new Project({ "0.json": saved }).path);
  assert.equal(task?.prompt, (await taskOf(answering({ exact_match: "a" }))).prompt);
});

test("what cannot be honoured is refused by name", async () => {
  const plain = answering({ exact_match: "a" });
  const refusals: [object, RegExp][] = [
    [{ ...plain, start_url: "__GITLAB__" }, /address of gitlab/],
    [{ ...plain, sites: ["reddit", "wikipedia"] }, /address of wikipedia/],
    [{ ...plain, storage_state: "../../secret.json" }, /login \.auth\/secret\.json/],
    [{ ...plain, storage_state: ".auth/linked.json" }, /login \.auth\/linked\.json/],
    [{ ...plain, require_reset: true }, /reset/],
    [{ ...plain, geolocation: { latitude: 1 } }, /geolocation/],
    [{ eval: { eval_types: ["page_image_query"] } }, /page_image_query is not one/],
    [answering({ must_include: [] }), /nothing to compare with/],
    [onPage("func:shopping_get_latest_order_url()", ""), /shopping_get_latest_order_url, which is not run/],
    [onPage("last", "func:print('x')"), /print, which is not run/],
    [onPage("last", "document.querySelector('#draft').value"), /form fields/],
    [onPage("last", "document.querySelector('p.value').outerText"), /^$/],
    [onPage("func:reddit_get_post_url('__last_url__')", ""), /^$/],
  ];
  const state = JSON.stringify({ cookies: [] });
  const project = new Project({
    ...SITES,
    "a.json": arenaFile(refusals.map(([row]) => row)),
    "secret.json": state,
    ".auth/a": "",
  });
  symlinkSync("../secret.json", join(project.path, ".auth/linked.json"));
  const found = await findTasks(project.path);
  for (const [index, [, reason]] of refusals.entries()) assert.match(found[index]?.refusal ?? "", reason);
});

test("texts are matched by WebArena's rules", () => {
  const includes = (must_include: string[], answer: string) => !answerProblem({ must_include }, answer);
  assert.ok(includes(["Reef", "bend"], "a sheet BEND and a reef knot") && !includes(["reef", "bend"], "reef"));
  for (const answer of ["0", "There are 0.", "$0, sadly", "(0) posts"]) assert.ok(includes(["0"], answer), answer);
  for (const answer of ["10", "0.5", "1,0", "0-1", "v0"]) assert.ok(!includes(["0"], answer), answer);
  assert.ok(answerProblem({ exact_match: "reef" }, "reef knot"));
  assert.ok(!pageProblem({ must_include: ["hitch |OR| bend", "rope"] }, "Rope bend"));
  assert.ok(pageProblem({ must_include: ["hitch |OR| bend", "rope"] }, "bend"));
});

test("an address needs a reference's path and query, and cannot be a list of guesses", async () => {
  const references = [`${FORUM}/search/?q=reef+knot&sort=new`, `${FORUM}/find?q=reef`];
  const matches = (path: string) => matchesUrl(references, new URL(FORUM + path));
  assert.ok(matches("/search/?sort=new&q=reef%20knot&page=2") && matches("/find/all?q=reef&sort=new"));
  assert.ok(!matches("/search/?q=reef") && !matches("/x/forum.test:9999/find?q=reef&sort=new"));

  const task = await taskOf({ eval: { eval_types: ["url_match"], reference_url: "__REDDIT__/f/knots/" } });
  const scoreOf = async (text: string) => (await grade(task, { files: { "final_url.txt": text } })).score;
  const reports = [`${FORUM}/f/knots\r\n`, `${FORUM}/f/sails`, `${FORUM}/f/knots\n${FORUM}/f/sails`, ""];
  assert.deepEqual(await Promise.all(reports.map(scoreOf)), [1, 0, 0, 0]);
});

test("a judge must accept every fuzzy reference, and is spared where the answer settles the score", async () => {
  let scores: number[] = [];
  let calls = 0;
  await using provider = await startProvider((request) => {
    calls++;
    return verdictFor(request, ...scores);
  });
  const project = new Project({ "models.yaml": { models: { referee: remoteModel(provider.url) }, judge: "referee" } });
  const client = new OpenAI({ baseURL: provider.url, apiKey: "none" });
  const connect = async () => ({ client, usage: () => ({ ...UNKNOWN_TOKENS, costUsd: null }) });
  const judges = readModels(join(project.path, "models.yaml")).judges.map((model) => ({ model, connect }));
  const judged = async (task: Task, answer: string, ...given: number[]) => {
    [scores, calls] = [given, 0];
    return [(await grade(task, { answer }, { judges })).score, calls];
  };

  const fuzzy = await taskOf(answering({ fuzzy_match: ["2 hours", "by boat"], must_include: ["boat"] }));
  assert.deepEqual(await judged(fuzzy, "120 minutes by boat", 1, 0.9), [1, 1]);
  assert.deepEqual(await judged(fuzzy, "A day by boat", 0, 1), [0, 1]);
  assert.deepEqual(await judged(fuzzy, "2 hours on foot"), [0, 0]);
  const impossible = await taskOf(answering({ fuzzy_match: "N/A" }));
  assert.deepEqual(await judged(impossible, "FINAL ANSWER: n/a"), [1, 0]);
  assert.deepEqual(await judged(impossible, "There is no such forum.", 1), [1, 1]);
  assert.deepEqual(await judged(impossible, ""), [0, 0]);
});

test("a site on the host's loopback answers in the sandbox only for a task that asks and is granted it", async () => {
  await using forum = await startForum();
  const prompt = `curl -sS ${forum.url}/f/knots > out.txt`;
  const checks = [{ file: "out.txt", contains: "Knots" }];
  const project = new Project({
    "harnesses/shell/harness.yaml": { run: 'bash "$MATRIX_PROMPT_FILE"', api: "none" },
    ...tasks({ asks: { prompt, checks, network: [forum.host] }, silent: { prompt, checks } }),
  });
  await project.expect(0, "run", "--harnesses", "shell", "--allow-network", forum.host);
  assert.deepEqual(await project.sql("SELECT task, score FROM units ORDER BY task"), [
    { task: "asks", score: 1 },
    { task: "silent", score: 0 },
  ]);
  assert.deepEqual(forum.requests, ["GET /f/knots"]);
});
