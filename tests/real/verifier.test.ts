import assert from "node:assert/strict";
import { test } from "node:test";
import { promptRunner } from "../support/agents.ts";
import type { Files } from "../support/project.ts";
import { realProject, runOn } from "./support.ts";

/** In Anthropic's protocol, which the real server is not asked in. */
const RATE = `python3 - <<'END'
import json, os, urllib.request
question = "In which country is the city of " + open("city.txt").read().strip() + "?"
body = {"model": "theirs", "max_tokens": 20, "messages": [{"role": "user", "content": question}]}
url, key = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", os.environ["ANTHROPIC_API_KEY"]
reply = json.load(urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), {"x-api-key": key})))
open(os.environ["MATRIX_OUTPUT_DIR"] + "/reward.txt", "w").write(str(int("France" in reply["content"][0]["text"])))
END`;

const naming = (city: string): Files => ({
  [`tasks/${city}/task.yaml`]: { prompt: `echo ${city} > city.txt`, inspect: { script: "rate.sh", calls_judge: true } },
  [`tasks/${city}/grader/rate.sh`]: RATE,
});

test("a verifier tells right from wrong by asking the real model, whose tokens count as the judge's", async () => {
  const project = realProject({ ...promptRunner(), ...naming("Paris"), ...naming("Tokyo") });
  await runOn(project, "shell", "--judge", "granite");
  const query =
    "SELECT task, score, judge_output_tokens > 0 AS metered FROM units JOIN attempts USING (run, unit, task)";
  assert.deepEqual(await project.sql(`${query} ORDER BY task`), [
    { task: "Paris", score: 1, metered: true },
    { task: "Tokyo", score: 0, metered: true },
  ]);
});
