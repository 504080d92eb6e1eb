/**
 * Units of a harness whose start is heavy, with no flags and one at a time. The arguments are the harness and the number
 * of repeats of ten tasks. The scripted model makes mistakes, the same ones in both runs, so that scores differ by unit.
 */
import { readdirSync } from "node:fs";
import { assetPath } from "../src/support/paths.ts";
import { watchMemory } from "../tests/support/host-memory.ts";
import { Project } from "../tests/support/project.ts";
import { timed } from "./support/measure.ts";

const [harness = "openclaw", repeats = "1"] = process.argv.slice(2);
const tasks = ["data", "office"]
  .flatMap((area) => readdirSync(assetPath("tasks", area)).map((task) => assetPath("tasks", area, task)))
  .slice(0, 10);
const project = new Project({ "models.yaml": { models: { sloppy: { api: "scripted", mistake_rate: 0.4 } } } });
const selection = ["--harnesses", harness, "--tasks", ...tasks];
await project.expect(0, "images", ...selection);

async function measure(name: string, ...flags: string[]) {
  let ms = 0;
  const { kills, swappedPages, leastFreeBytes } = await watchMemory(async () => {
    ms = await timed(() => project.expect(0, "run", "--name", name, "--repeats", repeats, ...selection, ...flags));
  });
  const [found] = await project.sql(`
    SELECT count(*) AS units, round(avg(score), 3) AS score, sum(attempt - 1) AS stops,
      (SELECT round(median(start_ms) / 1000, 1) FROM steps WHERE run = '${name}' AND step = 1) AS "start, s"
    FROM units WHERE run = '${name}'`);
  const freeGb = Number((leastFreeBytes / 2 ** 30).toFixed(1));
  return { seconds: Math.round(ms / 1000), ...found, kills, swappedPages, "least free, GB": freeGb };
}

console.log(`${harness}, with a scripted model`);
console.table({
  "no flags": await measure("measured"),
  "one at a time": await measure("single", "--concurrency", "1"),
});
const differing = await project.sql("SELECT task, repeat FROM units GROUP BY ALL HAVING count(DISTINCT score) > 1");
if (differing.length > 0) throw new Error(`scores differ between the runs: ${JSON.stringify(differing)}`);
console.log("Every unit has the same score in both.");
