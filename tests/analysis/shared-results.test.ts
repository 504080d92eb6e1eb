import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { Project } from "../support/project.ts";
import { numbered, writeRun } from "../support/synthetic-results.ts";

const project = new Project();
const models = numbered("m", 12);

/** `script` ran once for all models, and fails the tasks named. The first half of the models solve all with `agent`. */
function save(run: string, failed: string[]) {
  return writeRun(join(project.path, "results"), {
    run,
    models,
    harnesses: ["agent", "script"],
    tasks: numbered("t", 6),
    outcome({ model, harness, task }) {
      if (harness === "agent") return { score: Number(models.indexOf(model) < 6) };
      return model === models[0] ? { score: Number(!failed.includes(task)), anyModel: true } : undefined;
    },
  });
}

await save("before", []);
await project.expect(0, "baseline", "main");
await save("after", ["t000"]);
const json = async (...args: string[]) => JSON.parse((await project.matrix(...args, "--format", "json")).stdout);

test("one unlucky result that twelve models show is one result to the gate", async () => {
  const { pairs } = await json("compare", "main");
  assert.deepEqual([pairs[0].pair, pairs[0].regressed, pairs[0].score.value], ["all pairs", false, -1 / 78]);
});

test("it narrows no interval", async () => {
  const slice = async (...where: string[]) => {
    const [row] = await json("slice", "--by", "harness", "--where", "harness=script", ...where);
    return [row.score, row.score_low, row.score_high].map((value) => value.toFixed(9));
  };
  assert.deepEqual(await slice(), await slice("--where", "model=m003"));
});

test("and hides no difference between the models", async () => {
  const { modelless, leftOut, variation } = await json("explain");
  assert.deepEqual([modelless, leftOut.harnesses], [["script"], []]);
  assert.deepEqual(variation[0], { source: "model", share: 1, p: null });
  assert.match((await project.expect(0, "explain")).stdout, /Left out for calling no model: script/);
  assert.deepEqual((await json("explain", "--where", "model=m003")).harnesses, ["agent", "script"]);
});
