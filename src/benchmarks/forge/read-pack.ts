import { schemaField } from "../../catalog/grading/expectation.ts";
import type { Grading } from "../../catalog/grading/grading.ts";
import { blankTask } from "../../catalog/tasks/format.ts";
import type { Task } from "../../catalog/tasks/task.ts";
import type { Tags } from "../../catalog/yaml/fields.ts";
import { YamlFile } from "../../catalog/yaml/yaml-file.ts";
import { FIELD_CORRECTNESS, SCHEMA_VALIDITY } from "../../grade/checks/content.ts";
import { answerSchema, answerTypes, expectedText, requiredTools, solutionOf } from "./expected.ts";
import { type Pack, packFields, type Scenario } from "./fields.ts";
import { gradingOf } from "./metrics.ts";
import { Fixtures, toolNamesOf, toolsOf } from "./tools.ts";

const COMPLEXITY = new Map([
  ["easy", "L1"],
  ["medium", "L2"],
  ["hard", "L3"],
]);

/** Nothing if the file only quotes a pack further down, as a stored run does. */
export function readPack(source: string): Task[] | undefined {
  const file = YamlFile.read(source);
  if (!["pack", "scenarios"].every((key) => key in Object(file.data))) return undefined;
  const { pack, scenarios } = file.parse(packFields);
  const fixtures = new Fixtures(source);
  const ids = new Set<string>();
  return scenarios.map((scenario, index) => {
    const { id, expected } = scenario;
    if (ids.has(id)) throw file.errorAt(["scenarios", index, "id"], `"${id}" is used twice. Rename one of them.`);
    ids.add(id);
    const problem = schemaField.optional().safeParse(answerSchema(expected)).error?.issues[0]?.message;
    if (problem) throw file.errorAt(["scenarios", index, "expected", "schema"], `${problem}.`);
    return taskOf(source, pack, scenario, fixtures);
  });
}

function taskOf(source: string, pack: Pack, scenario: Scenario, fixtures: Fixtures): Task {
  const { id, context, budget, expected } = scenario;
  const task = blankTask({ id, source, format: "forge", tags: tagsOf(pack, scenario) });
  const { grading, defects, refusals } = gradingOf(scenario);
  refusals.push(...toolNamesOf(scenario).flatMap((name) => fixtures.refusalOf(name) ?? []));
  if (refusals.length > 0) return { ...task, prompt: scenario.input, refusal: refusals.join(" ") };

  const tools = toolsOf(scenario, fixtures);
  const usable = tools.filter(({ forbidden }) => !forbidden).map(({ name }) => name);
  for (const name of usable.filter((name) => fixtures.repliesOf(name).length === 0)) {
    defects.push(`the tool ${name} has no fixture, so every call of it fails`);
  }
  const has = (wanted: string) => grading.checks.some(({ kind }) => kind === wanted);
  // With no tool named as the right one, any will do.
  const needsAny = requiredTools(expected).length === 0 && has("tool_called");
  const solved = needsAny ? { ...expected, required_tools: usable.slice(0, 1) } : expected;
  return {
    ...task,
    prompt: promptOf(scenario, grading),
    ...(context && Object.keys(context).length > 0 && { context }),
    budget: { softSteps: budget?.max_steps ?? undefined },
    ...(tools.length > 0 && { tools }),
    ...(pack.infra_tags.includes("network_access") && { network: "public" }),
    // Only a person can write an answer that meets a rubric.
    solution: grading.judge && expectedText(expected) === undefined ? [] : solutionOf(solved, has("source_citation")),
    grading,
    ...(defects.length > 0 && { defects }),
  };
}

/** Forge's agents are written for their packs. Any other cannot guess the keys that a check demands. */
function promptOf({ input, expected }: Scenario, { checks }: Grading): string {
  const keys = answerTypes(expected);
  const demandsKeys = checks.some(({ kind }) => kind === SCHEMA_VALIDITY.name || kind === FIELD_CORRECTNESS.name);
  if (!demandsKeys || (/json/i.test(input) && keys.every(([key]) => input.includes(key)))) return input;
  const list = keys.map(([key, type]) => (type ? `${key} (${type})` : key)).join(", ");
  return `${input.trimEnd()}\n\nReply with one JSON object with these keys: ${list}.`;
}

function tagsOf(pack: Pack, { tags, difficulty }: Scenario): Tags {
  const complexity = COMPLEXITY.get(difficulty ?? "");
  return {
    source: ["forge"],
    pack: [pack.name],
    modality: ["text"],
    environment: [pack.infra_tags.includes("network_access") ? "open" : "closed"],
    ...(tags.length > 0 && { family: [...new Set(tags)] }),
    ...(difficulty && { difficulty: [difficulty] }),
    ...(complexity && { complexity: [complexity] }),
  };
}
