// These need the attachments image, which takes minutes to build.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { arenaFile, onPage, startForum } from "../formats/webarena-support.ts";
import { Project } from "../support/project.ts";

/** Runs the lines of its prompt that start with "$ ". */
const SHELL = {
  "harnesses/shell/harness.yaml": { run: `sed -n 's/^[$] //p' "$MATRIX_PROMPT_FILE" | bash`, api: "none" },
};
const RUN = ["run", "--name", "open", "--harnesses", "shell", "--tasks", "set", "--concurrency", "2"];

test("GAIA needs a grant or --sealed, and hidden answers are exported without being scored", async () => {
  const Question = '$ echo "FINAL ANSWER: $(cat *) km"';
  const rows = ["42", "?"].map((answer, index) => ({
    task_id: `q${index}`,
    Question,
    Level: 1,
    "Final answer": answer,
    file_name: "a.txt",
  }));
  const project = new Project({
    ...SHELL,
    "set/metadata.jsonl": rows.map((row) => JSON.stringify(row)).join("\n"),
    "set/a.txt": "42",
  });
  assert.match((await project.expect(2, ...RUN)).stderr, /--allow-network.*--sealed/);
  await project.expect(3, ...RUN, "--sealed");
  assert.deepEqual(
    await project.sql("SELECT status, score, measures['gaia_lenient'] AS lenient FROM units ORDER BY task"),
    [
      { status: "scored", score: 0, lenient: 1 },
      { status: "pending", score: null, lenient: null },
    ],
  );

  const { stdout } = await project.expect(0, "export", "gaia", "--where", "task=q1");
  assert.deepEqual(JSON.parse(readFileSync(join(project.path, stdout), "utf8")), {
    task_id: "q1",
    model_answer: "42 km",
    reasoning_trace: "FINAL ANSWER: 42 km\n",
  });
});

test("WebArena's pages are read by a logged-in browser, and a site that is down is an error", async () => {
  await using forum = await startForum();
  const gone = await startForum();
  await gone[Symbol.asyncDispose]();
  const posting = (post: number, text: string) => ({
    intent: `$ curl -sS -b cookies.txt -d '${text}' __REDDIT__/f/knots/${post}/ > /dev/null\n$ echo __REDDIT__/f/knots/${post}/title > final_url.txt`,
    storage_state: "./.auth/reddit_state.json",
    ...onPage(
      "func:reddit_get_post_url('__last_url__')",
      "document.querySelector('#post').outerText",
      { exact_match: "Reef & bend" },
      { prep_actions: ["document.querySelector('button').click()"] },
    ),
  });
  const project = new Project({
    ...SHELL,
    "webarena.yaml": { sites: { reddit: forum.url } },
    ".auth/reddit_state.json": JSON.stringify({ cookies: [{ name: "session", value: "member", domain: "127.0.0.1" }] }),
    "set/test.raw.json": arenaFile([
      posting(1, "reef & bend"),
      posting(2, "granny knot"),
      { intent: "$ echo 'data:text/html,forged' > final_url.txt", ...onPage("last", "", { must_include: ["forged"] }) },
      onPage(`${gone.url}/`, ""),
    ]),
  });
  await project.expect(3, ...RUN, "--allow-network", `${forum.host},${gone.host}`);
  assert.deepEqual(await project.sql("SELECT score, cause, grade FROM units ORDER BY task"), [
    { score: 1, cause: null, grade: 1 },
    { score: 0, cause: null, grade: 1 },
    { score: 0, cause: null, grade: 1 },
    { score: null, cause: "grader", grade: null },
  ]);
});
