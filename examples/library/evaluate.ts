// Runs the tasks beside this file with a check of its own, and fails unless the best model scores enough.
import { run, slice, type Work } from "matrix";

const project = import.meta.dirname;

/** What the tasks call `word_limit`. */
function wordLimit({ text, options }: Work) {
  const words = text(String(options.file))?.match(/\S+/g)?.length ?? 0;
  return { score: words > 0 && words <= Number(options.max), detail: `${words} words` };
}

const result = await run({
  project,
  customChecks: { word_limit: wordLimit },
  signal: AbortSignal.timeout(30 * 60_000),
  onEvent(event) {
    if (event.type === "plan") console.error(`${event.plan.todo.length} units to run`);
    if (event.type === "unit") console.error(`${event.unit.model} × ${event.unit.task}: ${event.unit.status}`);
  },
});

const rows = await slice({ project, by: ["model"], where: [`run=${result.run}`] });
for (const { by, measures, scripted } of rows) {
  console.log(`${by.model}${scripted ? " (scripted)" : ""}: ${measures.score?.value.toFixed(2)}`);
}

const best = Math.max(...rows.map(({ measures }) => measures.score?.value ?? 0));
if (result.scored < result.planned || best < 0.9) process.exitCode = 1;
