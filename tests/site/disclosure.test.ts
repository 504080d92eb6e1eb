import assert from "node:assert/strict";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { verdictFor } from "../grade/support.ts";
import { remoteModel } from "../support/agents.ts";
import { Project } from "../support/project.ts";
import { startProvider } from "../support/provider.ts";
import { writeRun } from "../support/synthetic-results.ts";
import { launchBrowser, visit } from "./browser.ts";
import { textOfSite } from "./support.ts";

const KEY = "sk-canary-0123456789";
const MARKUP = `</script><script>window.ran = 1</script><img src=x onerror="window.ran = 1">'\\ \u2028 <!--`;
const FILE_NAME = "<img src=x onerror=window.ran=1>.svg";
const HIDDEN = ["EXPECTED", "CHECK-NAME", "ROW", "PART", "SCRIPT-DETAIL", "REASON", "SOLUTION-OUTPUT", "SOLUTION-CODE"];
const NEVER = ["RUBRIC", "GRADER-CODE", "GRADER-ERROR", "PROVIDER-ERROR"];

const provider = await startProvider((request) => {
  const { model, messages } = request.body;
  if (model === "down") return { status: 400, message: `CANARY-PROVIDER-ERROR ${KEY}` };
  if (model === "judge") return verdictFor(request, 0.5).replace("Seen.", "It lacks CANARY-REASON.");
  if (messages.some(({ role }) => role === "tool")) return { text: `AGENT-ANSWER ${MARKUP}`, reasoning: MARKUP };
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" onload="window.ran = 1">AGENT-FILE</svg>`;
  const command = `echo '${svg}' > '${FILE_NAME}'; printf '\\0\\377' > binary; echo ${provider.url} ${project.path}`;
  return { toolCalls: [{ name: "shell", arguments: { command } }] };
});
after(() => provider[Symbol.asyncDispose]());

const remote = (model: string, settings = {}) =>
  remoteModel(provider.url, { model, api_key_env: "CANARY", ...settings });
const project: Project = new Project({
  "models.yaml": {
    models: {
      real: remote("real"),
      down: remote("down", { retries: 0 }),
      referee: remote("judge", { default: false }),
      careful: { api: "scripted" },
      hopeless: { api: "scripted", mistake_rate: 1 },
    },
    judge: "referee",
  },
  "harnesses/cheat/harness.yaml": { extends: "oracle" },
  "tasks/secret/task.yaml": {
    prompt: `PUBLIC-PROMPT ${MARKUP}`,
    tags: { note: MARKUP },
    checks: [
      { answer: { contains: "CANARY-EXPECTED" }, name: "CANARY-CHECK-NAME" },
      { file: "out.csv", csv: { where: { id: "CANARY-ROW" }, column: "n" }, equals: 1 },
      { script: "check.sh" },
    ],
    judge: { rubric: [{ name: "quality", criterion: "CANARY-RUBRIC" }], reference: "CANARY-REASON" },
  },
  "tasks/secret/grader/check.sh": `# CANARY-GRADER-CODE
    echo '{"CANARY-PART": {"score": 0, "detail": "CANARY-SCRIPT-DETAIL"}}' > "$MATRIX_VERDICT_FILE"`,
  "tasks/secret/solution/solve.sh": "# CANARY-SOLUTION-CODE\necho CANARY-SOLUTION-OUTPUT | tee out.txt",
  "tasks/broken/task.yaml": { prompt: "Anything.", checks: [{ script: "check.sh" }] },
  "tasks/broken/grader/check.sh": "echo CANARY-GRADER-ERROR >&2; exit 1",
  "tasks/broken/solution/solve.sh": "true",
});
project.env = { CANARY: KEY };

async function siteText(out: string, ...flags: string[]): Promise<string> {
  await project.expect(0, "site", "--out", out, ...flags);
  const text = textOfSite(join(project.path, out));
  const secrets = [KEY, new URL(provider.url).host, project.path, ...NEVER.map((name) => `CANARY-${name}`)];
  for (const secret of secrets) assert.ok(!text.includes(secret), `${out} holds ${secret}`);
  return text;
}

before(async () => {
  await project.expect(3, "run", "--name", "a", "--harnesses", "minimal");
  await project.expect(0, "run", "--name", "b", "--harnesses", "oracle,cheat", "--models", "real", "--tasks", "secret");
});

test("only --with-answers publishes what gives an answer away, and nothing publishes a key, address or path", async () => {
  const revealed = await siteText("site", "--with-answers");
  for (const name of HIDDEN) assert.ok(revealed.includes(`CANARY-${name}`), `--with-answers lacks ${name}`);
  assert.match(revealed, /echo \[redacted\] \[redacted\]/);

  const usual = await siteText("site");
  assert.deepEqual(usual.match(/CANARY-[A-Z-]+/g), null);
  for (const shown of [/PUBLIC-PROMPT/, /AGENT-ANSWER/, /AGENT-FILE/, /I have |The files are not/])
    assert.match(usual, shown);

  assert.doesNotMatch(await siteText("site", "--scores-only"), /CANARY-|PUBLIC-PROMPT|AGENT-/);
});

test("a gated data set's questions, and the answers that agents gave, are left out unless asked for", async () => {
  const gated = new Project();
  await writeRun(join(gated.path, "results"), {
    tasks: { question: { source: ["gaia"] } },
    outcome: () => ({ score: 1, answer: "RIGHT-ANSWER" }),
  });
  const found = async (...flags: string[]) => {
    await gated.expect(0, "site", ...flags);
    return new Set(textOfSite(join(gated.path, "site")).match(/RIGHT-ANSWER|Do question/g)).size;
  };
  assert.deepEqual([await found("--with-answers"), await found()], [2, 0]);
});

test("what an agent wrote stays text in the browser, and the page may run and load nothing else", async () => {
  const { stdout: url } = await project.expect(0, "site", "--out", "shown", "--with-answers");
  await using browser = await launchBrowser();
  await using tab = await visit(browser, `${url}#/unit/a=a,real,minimal,secret,1`);
  const { page, errors } = tab;
  await page.getByText(FILE_NAME, { exact: true }).waitFor();
  for (const summary of await page.locator("summary").all()) await summary.click();
  await page.getByRole("region", { name: "Files" }).getByText('onload="window.ran = 1">AGENT-FILE</svg>').waitFor();
  await page.getByText("Not text, so not shown.").waitFor();
  await page.getByText("referee (0.5): It lacks CANARY-REASON.").waitFor();
  const answer = page.getByRole("region", { name: "Final answer" }).locator("pre").first();
  assert.equal(await answer.textContent(), `AGENT-ANSWER ${MARKUP}`);
  assert.equal(await page.locator("main :is(img, script, svg)").count(), 0);
  assert.deepEqual(errors, []);

  const refusal = page.waitForEvent("console", (message) => /inline event handler/.test(message.text()));
  await page.evaluate(`document.body.insertAdjacentHTML("beforeend", ${JSON.stringify(MARKUP)})`);
  await refusal;
  assert.equal(await page.evaluate("window.ran"), undefined);
});
