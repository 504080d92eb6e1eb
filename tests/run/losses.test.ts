import assert from "node:assert/strict";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { startDialect } from "../providers/index.ts";
import { launchBrowser, visit } from "../site/browser.ts";
import { FINISH, tasks } from "../support/agents.ts";
import { Project } from "../support/project.ts";

function asking(fields: object) {
  const body = JSON.stringify({ model: "any", messages: [{ role: "user", content: "hello" }], ...fields });
  return { run: `curl -fsS "$OPENAI_BASE_URL/chat/completions" -d '${body}' && ${FINISH}` };
}

test("a setting that a provider refused is named wherever harnesses are compared, and a harmless field is not", async () => {
  await using provider = await startDialect("mistral", { model: () => "Done." });
  const project = new Project({
    "models.yaml": { models: { m: provider.entry } },
    "harnesses/thinker/harness.yaml": asking({ reasoning_effort: "minimal" }),
    "harnesses/plain/harness.yaml": asking({ store: false }),
    ...tasks({ a: "One.", b: "Two." }),
  });
  project.env = provider.env;
  const { stdout, stderr } = await project.expect(0, "run");
  assert.deepEqual(await project.sql("SELECT DISTINCT harness, score, lost FROM units ORDER BY harness"), [
    { harness: "plain", score: 1, lost: null },
    { harness: "thinker", score: 1, lost: "setting" },
  ]);

  const shown = [stdout + stderr];
  for (const command of [["slice", "--by", "harness"], ["explain"]]) {
    const { stdout, stderr } = await project.expect(0, ...command);
    shown.push(stdout + stderr);
  }
  await project.expect(0, "site");
  await using browser = await launchBrowser();
  const { page } = await visit(browser, pathToFileURL(`${project.path}/site/index.html`).href);
  shown.push(await page.locator(".caveat").innerText());
  for (const text of shown) {
    const notes = text.replace(/\s+/g, " ").match(/With \w+, the model went without [^.]*/g);
    assert.deepEqual(notes, [
      "With thinker, the model went without a setting that its provider refused in 2 of 2 units",
    ]);
  }
});
