import assert from "node:assert/strict";
import { test } from "node:test";
import { FINISH, PROMPT_RUNNER_PER_MODEL, tasks } from "../support/agents.ts";
import { Project } from "../support/project.ts";
import { REAL_MODEL, runOn } from "./support.ts";

const TELL = 'echo -n $MATRIX_CONTEXT_WINDOW $MATRIX_MODEL_IMAGES >"$MATRIX_ANSWER_FILE"';

test("llama.cpp tells its window, and that it takes no images, for a word and for a full entry", async () => {
  const { api, base_url } = REAL_MODEL;
  const project = new Project({
    "models.yaml": { models: { full: { api, base_url, model: "any-name" } } },
    ...PROMPT_RUNNER_PER_MODEL,
    ...tasks({ one: `${TELL}; ${FINISH}` }),
  });
  project.env = { LLAMA_CPP_BASE_URL: base_url };
  await runOn(project, "shell", "--models", `full,llama-cpp/${REAL_MODEL.model}`);
  assert.deepEqual(await project.sql("SELECT answer FROM attempts"), [{ answer: "32768 0" }, { answer: "32768 0" }]);
});
