/** `matrix site` as a whole process at two sizes, and all that a browser loads to show the first page. */
import { statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { publishResults } from "../src/results/publish.ts";
import { packFiles } from "../src/sandbox/archive.ts";
import { launchBrowser, visit } from "../tests/site/browser.ts";
import { filesIn } from "../tests/site/support.ts";
import { Project } from "../tests/support/project.ts";
import { numbered, writeRun } from "../tests/support/synthetic-results.ts";
import { timed } from "./support/measure.ts";
import { taggedTasks } from "./support/tasks.ts";

const PAIRS = { models: numbered("model", 9), harnesses: numbered("harness", 3) };
const TASK_COUNTS = [150, 1500];
/** Tells the work of the build from that of the disk and its cache. */
const REPORT_CPU = 'process.on("exit", () => console.error(process.cpuUsage().user / 1000))';

/** Each unit has ten tool calls that return 1 kB, three files that its task gave it, and one of its own. */
async function projectWith(taskCount: number): Promise<Project> {
  const project = new Project();
  const results = join(project.path, "results");
  const draw = (unit: string, start: number) => Number.parseInt(unit.slice(start, start + 4), 16) / 0xffff;
  const folder = await writeRun(results, {
    ...PAIRS,
    tasks: taggedTasks(taskCount),
    outcome: ({ unit }) => ({
      score: draw(unit, 0),
      costUsd: draw(unit, 4) / 10,
      toolCalls: Array.from({ length: 10 }, () => ({
        arguments: { command: "cat data.csv" },
        result: unit.repeat(64),
      })),
    }),
  });
  for (const { unit, task } of folder.readPlan()?.units ?? []) {
    const files = [1, 2, 3].map((number) => [`input-${number}.csv`, `${task},${number}\n`.repeat(400)]);
    const entries = [...files, ["report.md", unit.repeat(128)]].map(([path, content]) => ({
      type: "inline" as const,
      path,
      content,
      mode: 0o644,
    }));
    writeFileSync(folder.evidencePaths(unit, 1).workspaceArchive, await buffer(packFiles(entries)));
  }
  await publishResults(results);
  return project;
}

const sizeOf = (paths: string[]) => paths.reduce((sum, path) => sum + statSync(path).size, 0);

const rows = [];
for (const taskCount of TASK_COUNTS) {
  const project = await projectWith(taskCount);
  project.env = { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(REPORT_CPU)}` };
  const { stdout: url, stderr, durationMs: buildMs } = await project.expect(0, "site");
  const rebuildMs = await timed(() => project.expect(0, "site"));
  await using browser = await launchBrowser();
  const { page, requests, errors } = await visit(browser, url);
  const shownMs = Number(await page.evaluate("performance.now()"));
  if (errors.length > 0) throw new Error(errors.join("\n"));
  rows.push({
    units: taskCount * PAIRS.models.length * PAIRS.harnesses.length,
    "build ms": Math.round(buildMs),
    "user CPU ms": Math.round(Number(stderr.split("\n").at(-1))),
    "rebuild ms": Math.round(rebuildMs),
    "site kB": Math.round(sizeOf(filesIn(join(project.path, "site"))) / 1000),
    "first page kB": Math.round(
      sizeOf(requests.filter((one) => one.startsWith("file:")).map((one) => fileURLToPath(one))) / 1000,
    ),
    "first page ms": Math.round(shownMs),
  });
}

const [smallest, largest] = [rows[0], rows.at(-1)];
const growth = Object.entries(largest).map(([name, value]) => [name, Number((value / smallest[name]).toFixed(2))]);
console.log("Synthetic results; sizes are uncompressed");
console.table({ smallest, largest, "largest ÷ smallest": Object.fromEntries(growth) });
