/**
 * Every shipped harness against every strict stand-in provider. Two variables narrow it, as in
 * `HARNESSES=minimal,codex DIALECTS=anthropic scripts/test tests/slow/dialects.test.ts`.
 */
import assert from "node:assert/strict";
import { globSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { parse } from "yaml";
import { assetPath } from "../../src/support/paths.ts";
import { DIALECTS, type SeenRequest, type StandIn, startDialect } from "../providers/index.ts";
import { tokensOf } from "../support/manual.ts";
import { Project, type Row } from "../support/project.ts";
import { isOnTask, SOFT_STEPS, STEPS, solve, stepOf, TASK } from "./adding-up.ts";

/** Those that call a model and are not a variant of another. */
const HARNESSES = globSync("*", { cwd: assetPath("harnesses") }).filter((name) => {
  const definition = parse(readFileSync(assetPath("harnesses", name, "harness.yaml"), "utf8"));
  return definition.api !== "none" && !definition.extends;
});

const NOTICE = /You have used \d+ of your/;
/** Ollama's default is too small for most harnesses' first request. */
const OLLAMA_CONTEXT = 262_144;

function picked<Name extends string>(all: Name[], variable: string): Name[] {
  const names = process.env[variable]?.split(",") ?? all;
  for (const name of names) assert.ok(all.includes(name as Name), `${variable} names ${name}, which is not in ${all}.`);
  return names as Name[];
}

/** The manual's table, by harness and then by dialect. */
function documented(): Record<string, Record<string, string>> {
  const plain = ({ text }: { text: string }) => text.replaceAll("`", "");
  const table = tokensOf("docs/protocols.md", "table").find(({ header }) => header[0]?.text === "Harness");
  const dialects = table?.header.slice(1).map(plain) ?? [];
  const rows = table?.rows.map((row) => row.map(plain)) ?? [];
  return Object.fromEntries(
    rows.map(([harness, ...cells]) => [harness, Object.fromEntries(cells.map((cell, at) => [dialects[at], cell]))]),
  );
}

/** Enough of a request to see what a rule found in it. */
function shapeOf({ index, body, view }: SeenRequest): string {
  const turns = view.turns.map(({ role, calls, images, text }) =>
    [role, calls.length > 0 && `${calls.length} calls`, images > 0 && "image", NOTICE.test(text) && "notice"]
      .filter(Boolean)
      .join("+"),
  );
  return `request ${index} {${Object.keys(body).join(" ")}} [${turns.join(", ")}]`;
}

/** Holds what the provider saw against what the unit records, and gives the pair's cell of the table. */
function outcomeOf({ requests }: StandIn, { status, score, cause, message, lost }: Row): string {
  const answered = requests.filter(({ usage }) => usage);
  const isMended = ({ index, view }: SeenRequest) =>
    answered.some(
      (later) =>
        later.index > index && stepOf(later.view) === stepOf(view) && later.view.tools.length === view.tools.length,
    );
  const refused = requests.filter((request) => request.refusal && !isMended(request));
  assert.deepEqual(
    refused.map((request) => `${shapeOf(request)} stayed refused: ${request.refusal?.message}`),
    [],
  );
  assert.equal(score, 1, `The unit is ${status}, with the score ${score}: ${cause}, ${message}`);

  const main = answered.filter(({ view }) => isOnTask(view));
  for (const request of main) {
    const notices = request.view.turns.flatMap(({ text }) => text.split(NOTICE).slice(1));
    assert.equal(notices.length, Math.max(0, stepOf(request.view) - SOFT_STEPS + 1), shapeOf(request));
  }
  const last = main.find(({ view }) => stepOf(view) === STEPS) ?? assert.fail("The last step was not reached.");
  assert.equal(last.intact.length + last.lost.length, STEPS, shapeOf(last));

  const recorded = typeof lost === "string" ? lost.split(",") : [];
  const losses = answered.flatMap((request) => request.lost.map(({ missing }) => `${shapeOf(request)}: ${missing}`));
  assert.equal(recorded.includes("reasoning"), losses.length > 0, `Recorded: ${lost}. Lost: ${losses.join("\n")}`);
  const without = [...recorded.filter((kind) => kind !== "content"), ...(last.view.images > 0 ? [] : ["image"])];
  assert.ok(!recorded.includes("content") || without.includes("image"), "Content is recorded as lost, but came.");
  return without.map((kind) => `no ${kind}`).join(", ") || "yes";
}

for (const harness of picked(HARNESSES, "HARNESSES")) {
  test(`${harness} finishes a task with parallel calls, an image and soft_steps, as the manual says`, async (t) => {
    await using servers = new AsyncDisposableStack();
    const providers = new Map<string, StandIn>();
    for (const dialect of picked(DIALECTS, "DIALECTS")) {
      const provider: StandIn = await startDialect(dialect, {
        model: (view) => solve(view, provider.entry.images !== false),
        contextWindow: dialect === "ollama" ? OLLAMA_CONTEXT : undefined,
      });
      providers.set(dialect, servers.use(provider));
    }
    const models = Object.fromEntries(providers.entries().map(([name, { entry }]) => [name, entry]));
    const project = new Project({ "models.yaml": { models }, ...TASK });
    project.env = Object.assign({}, ...providers.values().map(({ env }) => env));
    const { exitCode, stderr } = await project.matrix("run", "--harnesses", harness, "--concurrency", "2");
    assert.ok(exitCode === 0 || exitCode === 3, stderr);
    const units = await project.sql("SELECT * FROM units");

    for (const [dialect, provider] of providers) {
      await t.test(`on ${dialect}`, (subtest) => {
        const rules = provider.refusals.map(({ rule, request }) => `${rule} (request ${request})`);
        if (rules.length > 0) subtest.diagnostic(`Refused: ${rules.join(", ")}`);
        const unit = units.find(({ model }) => model === dialect) ?? assert.fail();
        const outcome = outcomeOf(provider, unit);
        assert.equal(outcome, documented()[harness]?.[dialect], `docs/protocols.md should say "${outcome}".`);
      });
    }
  });
}
