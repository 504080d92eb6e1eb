import assert from "node:assert/strict";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { after, test } from "node:test";
import type { Page } from "playwright-core";
import { SELF_REPORTED } from "../../src/catalog/harnesses/agent/self-reported.ts";
import { Project } from "../support/project.ts";
import { numbered, type Outcome, writeRun } from "../support/synthetic-results.ts";
import { launchBrowser, visit } from "./browser.ts";
import { textOfSite } from "./support.ts";

const OUT = "a folder #1/ünï%20";
const SOLVED = { strong: 10, "scripted-middle": 7, weak: 4 };
const COST = { strong: 0.5, "scripted-middle": 0.9, weak: 0.01 };

const project = new Project();
await writeRun(join(project.path, "results"), {
  models: Object.keys(SOLVED),
  harnesses: ["good", "poor"],
  tasks: Object.fromEntries(
    numbered("task/", 12).map((name, index) => [
      name,
      {
        level: [`L${1 + (index % 3)}`],
        area: [index % 2 ? "data/a, b & c" : "code/fix"],
        environment: [index === 11 ? "sealed" : "closed"],
      },
    ]),
  ),
  outcome: ({ model, harness, task }): Outcome | undefined => {
    const [index, name] = [Number(task.slice(-3)), model as keyof typeof SOLVED];
    if (model === "strong" && harness === "poor" && index < 2) return index ? { fault: "provider" } : undefined;
    const score = index < SOLVED[name] - (harness === "poor" ? 2 : 0) ? 1 : 0.25;
    const toolCalls = [{ arguments: { command: `run ${model} ${task}` } }];
    const attribution = { label: "wrong_path", step: 2, detail: "HIDDEN-DETAIL" } as const;
    return { score, costUsd: COST[name], toolCalls, attribution: index === 10 ? attribution : undefined };
  },
});
const { stdout: url } = await project.expect(0, "site", "--out", OUT);
const browser = await launchBrowser();
after(() => browser.close());

const region = (page: Page, name: string) => page.getByRole("region", { name, exact: true });

async function rankingOn(page: Page) {
  const rows = await region(page, "Ranking").locator("tbody tr").all();
  const textsOf = (row: (typeof rows)[number]) => row.locator(".rank, a, .strong, title").allTextContents();
  return (await Promise.all(rows.map(textsOf))).map((texts) => texts.join("|").replace(/\s+/g, " "));
}

async function rankingOfSlice(...where: string[]) {
  const { stdout } = await project.expect(0, "slice", "--format", "json", ...where.flatMap((one) => ["--where", one]));
  const points = (share: number) => (share * 100).toFixed(1);
  return JSON.parse(stdout).map(
    (row: Record<"rank" | "score" | "score_low" | "score_high", number> & Record<string, string>) =>
      `${row.rank ?? "–"}|${row.model}${row.scripted ? " scripted" : ""} × ${row.harness}|${points(row.score)}|` +
      `${points(row.score_low)} to ${points(row.score_high)}`,
  );
}

test("from a file, it ranks as matrix slice does, marks what is incomplete, and asks for nothing outside", async () => {
  await using tab = await visit(browser, url);
  const { page, requests, errors } = tab;
  assert.deepEqual(await rankingOn(page), await rankingOfSlice());
  assert.match(
    await region(page, "Ranking").locator("tr").last().innerText(),
    /Not ranked: 1 in error and 1 pending of 12/,
  );
  await region(page, "Model × harness")
    .getByRole("link", { name: /^strong × poor: 70.0, 10 of 12 scored/ })
    .waitFor();
  assert.deepEqual(await page.locator(".chart .label").allTextContents(), ["strong × good", "weak × good"]);
  assert.deepEqual(await page.locator(".caveat .badge").allTextContents(), ["scripted", "sealed"]);
  assert.match(await page.locator(".lede").innerText(), /is 18.8 points \(−2.8 to 40.3\), which could be chance/);
  const folder = url.replace("index.html", "");
  assert.deepEqual(
    requests.filter((request) => !request.startsWith(folder) && !request.startsWith("data:")),
    [],
  );
  assert.deepEqual(errors, []);
});

test("filters combine, work by keyboard, and are kept in the address", async () => {
  await using tab = await visit(browser, url);
  const { page } = tab;
  await page.getByRole("button", { name: "Level", exact: true }).focus();
  for (const key of ["Enter", "Tab", "Space"]) await page.keyboard.press(key);
  await page.getByText("× 4 tasks").waitFor();
  for (const key of ["Tab", "Space"]) await page.keyboard.press(key);
  await page.getByText("× 8 tasks").waitFor();
  await page.keyboard.press("Escape");
  await page.getByRole("checkbox").first().waitFor({ state: "detached" });
  await page.getByRole("button", { name: "Area", exact: true }).click();
  await page.getByLabel("data/a, b & c", { exact: true }).click();
  await page.getByText("× 4 tasks").waitFor();

  await using shared = await visit(browser, page.url());
  assert.deepEqual(await rankingOn(shared.page), await rankingOfSlice("level=L1,L2", "area=data"));
  await page.goBack();
  await page.getByText("× 8 tasks").waitFor();
});

test("a cell leads to its units, a unit to its trajectory, and two units stand side by side", async () => {
  await using tab = await visit(browser, `${url}#/?level=L2`);
  const { page, errors } = tab;
  await region(page, "Model × harness")
    .getByRole("link", { name: /^weak × good/ })
    .press("Enter");
  await region(page, "Units").waitFor();
  assert.deepEqual(await region(page, "Units").getByRole("link").allTextContents(), [
    "task/004",
    "task/007",
    "task/010",
    "task/001",
  ]);
  await page.getByRole("link", { name: "task/004" }).click();
  await page.getByText("command: run weak task/004").waitFor();
  await page.getByLabel("Compare with").selectOption({ label: "scripted-middle (scripted) × good: 100.0" });
  await page.reload();
  const [left, right] = await Promise.all(
    ["weak", "scripted-middle"].map((model) => page.getByText(`command: run ${model} task/004`).boundingBox()),
  );
  assert.ok(left && right && left.y === right.y && left.x + left.width < right.x);
  assert.deepEqual(errors, []);
});

test("a failure's cause, and the task browser, lead to the units behind them", async () => {
  await using tab = await visit(browser, url);
  const { page } = tab;
  await region(page, "Failure causes").getByRole("link", { name: "Wrong path" }).click();
  await page.getByText("6 units · Wrong path").waitFor();
  for (const index of [0, 1]) await page.getByRole("checkbox").nth(index).check();
  await page.getByRole("link", { name: "Compare these two" }).click();
  await page.getByRole("button", { name: "Go to step 2" }).nth(1).click();
  assert.match(await page.locator("article:last-child :focus").innerText(), /^Step 2 shows the failure/);
  assert.match(await page.locator(".verdict").first().innerText(), /Wrong path by rule/);
  assert.doesNotMatch(textOfSite(join(project.path, OUT)), /HIDDEN-DETAIL/);

  await page.getByRole("link", { name: "Units" }).click();
  await page.getByRole("link", { name: "Error: provider" }).click();
  await page.getByText("1 unit · Error: provider").waitFor();

  await page.getByRole("link", { name: "Tasks" }).click();
  await page.getByRole("searchbox").fill("l3 CODE");
  await page.getByText("2 tasks").waitFor();
  await page.getByRole("link", { name: "task/008" }).click();
  await page.getByText("Do task/008.").waitFor();
});

test("a link to something that is gone says so, and leads back", async () => {
  for (const [hash, message] of [
    ["#/?level=L9", /nothing matches "L9"/],
    ["#/unit/a=gone%", /no unit "gone%"/],
    ["#/constructor", /no such page/],
  ] as const) {
    await using tab = await visit(browser, url + hash);
    assert.match(await tab.page.getByRole("alert").innerText(), message);
    await tab.page.getByRole("link", { name: "Back to the leaderboard" }).click();
    await region(tab.page, "Ranking").waitFor();
  }
});

test("served under a path, on a dark phone, no page is wider than the screen", async () => {
  const types: Record<string, string> = { js: "text/javascript", css: "text/css", html: "text/html" };
  await using server = createServer(async (request, response) => {
    const name = new URL(request.url ?? "", "http://localhost").pathname.replace("/deep/path/", "") || "index.html";
    response.setHeader("content-type", types[name.split(".").at(-1) ?? ""] ?? "");
    response.end(await readFile(join(project.path, OUT, name)));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const served = `http://127.0.0.1:${(server.address() as AddressInfo).port}/deep/path/`;
  const unit = (model: string) => `first,${model},good,task%2F004,1`;
  for (const hash of [
    "",
    "#/tasks",
    "#/task/task=task%2F004",
    "#/units",
    `#/unit/a=${unit("weak")}/b=${unit("strong")}`,
  ]) {
    await using tab = await visit(browser, served + hash, {
      viewport: { width: 360, height: 700 },
      colorScheme: "dark",
    });
    const { page, errors } = tab;
    await page.locator("tbody, .steps").last().waitFor();
    assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 360, hash);
    const paper = () => page.evaluate("getComputedStyle(document.documentElement).backgroundColor");
    assert.equal(await paper(), "rgb(18, 22, 25)");
    await page.getByRole("button", { name: "Switch between light and dark" }).click();
    assert.equal(await paper(), "rgb(251, 250, 247)");
    assert.deepEqual(errors, []);
  }
});

test("imported means stand apart from units and are labelled, also in a site that has no units", async () => {
  const submission = (model: string, overall: number, text: number) =>
    JSON.stringify({ model, harness: "theirs", overall, scripted: model === "b", by_modality: { text } });
  const mixed = new Project({ "in/a.json": submission("a", 0.7, 0.2), "in/b.json": submission("b", 0.6, 0.9) });
  await mixed.expect(0, "import", "in");
  await using alone = await visit(browser, (await mixed.expect(0, "site")).stdout);
  assert.deepEqual(await rankingOn(alone.page), [
    "1|a × theirs|70.0|No interval",
    "2|b scripted × theirs|60.0|No interval",
  ]);
  assert.equal(await region(alone.page, "Ranking").getByText("imported").count(), 2);
  await alone.page.getByLabel("Tasks").selectOption({ label: "modality: text" });
  await region(alone.page, "Model × harness").getByText("90.0").first().waitFor();
  assert.equal((await rankingOn(alone.page))[0], "1|b scripted × theirs|90.0|No interval");

  await writeRun(join(mixed.path, "results"), {
    models: [SELF_REPORTED],
    harnesses: ["ours"],
    tasks: ["t"],
    outcome: () => ({ score: 1 }),
  });
  await using both = await visit(browser, (await mixed.expect(0, "site")).stdout);
  assert.deepEqual(await rankingOn(both.page), ["1|self-reported × ours|100.0|No interval"]);
  assert.deepEqual(await both.page.locator(".caveat .badge").allTextContents(), ["self-reported"]);
  await both.page.getByRole("link", { name: "Imported" }).click();
  await both.page.getByText("2 pairs").waitFor();
  assert.deepEqual([...alone.errors, ...both.errors], []);
});
