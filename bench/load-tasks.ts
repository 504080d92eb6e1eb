/**
 * How long tasks take to load, beyond start-up: those at the path in the first argument or in MATRIX_BENCH_TASKS, or
 * else 150 generated ones. Each sample is a fresh process, so nothing is warm.
 */
import { resolve } from "node:path";
import { remoteModel } from "../tests/support/agents.ts";
import { gradeFunction, markdownTask } from "../tests/support/markdown-task.ts";
import { Project } from "../tests/support/project.ts";
import { median, timed } from "./support/measure.ts";

const SAMPLES = 7;

/** As PawBench has them: 14 kB of Markdown and 7 files a task, 40 MB in all. */
function generateTasks(project: Project): string {
  const prose = "A sentence that stands for what a task would say here, at some length.\n";
  const labels = {
    scenario: "Office/Mail",
    capabilities: ["Tool_Use", "Planning", "Logic_Reasoning"],
    complexity: "L3",
    modality: { type: "text", channels: [] },
    environment: "closed",
  };
  for (let number = 1; number <= 150; number++) {
    const id = `T${number}_generated_a_task_with_a_name_of_the_usual_length`;
    const files = [1, 2, 3, 4, 5, 6, 7].map((n) => ({ source: `assets/${id}/data/${n}.csv`, dest: `data/${n}.csv` }));
    for (const { source } of files) project.write({ [`set/${source}`]: "1,2\n".repeat(9500) });
    const fields = { grading_type: "hybrid", workspace_files: files, labels };
    const task = markdownTask(fields, {
      Prompt: prose.repeat(20),
      "Expected Behavior": prose.repeat(35),
      ...gradeFunction(`${'found = "a word that the grader seeks" in json.dumps(transcript)\n'.repeat(90)}return {}`),
      "LLM Judge Rubric": "### A criterion (Weight: 25%)\n".concat(prose.repeat(9)).repeat(4),
    });
    project.write({ [`set/tasks/${id}.md`]: task });
  }
  return "set";
}

const project = new Project({
  // A dry run needs a judge to be named, and never calls it.
  "models.yaml": { models: { judge: remoteModel("http://127.0.0.1/v1", { context_window: 128_000 }) }, judge: "judge" },
  "one/task.yaml": { prompt: "Say yes.", checks: [{ answer: "yes" }] },
});
const given = process.argv[2] ?? process.env.MATRIX_BENCH_TASKS;
const path = given ? resolve(given) : generateTasks(project);

const plan = (tasks: string) =>
  project.expect(0, "run", "--dry-run", "--harnesses", "idle", "--sealed", "--tasks", tasks);
console.log((await plan(path)).stderr.split("\n").at(-1));
const [startUps, totals]: number[][] = [[], []];
for (let sample = 0; sample < SAMPLES; sample++) {
  startUps.push(await timed(() => plan("one")));
  totals.push(await timed(() => plan(path)));
}
const [startUp, total] = [startUps, totals].map((times) => Math.round(median(times)));
console.log(`Read, fingerprinted and planned in ${total - startUp} ms beyond a start-up of ${startUp} ms.`);
