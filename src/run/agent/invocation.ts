import { realpathSync } from "node:fs";
import { basename, dirname, relative, resolve } from "node:path";
import { type FileEntry, filesUnder, inlineFile } from "../../catalog/files/files.ts";
import { asText, fillMapping, valueAt } from "../../catalog/harnesses/agent/mapping.ts";
import { DRIVER_FOLDER } from "../../catalog/harnesses/agent/with-agent.ts";
import type { Harness, OwnAgent } from "../../catalog/harnesses/harness.ts";
import type { Task } from "../../catalog/tasks/task.ts";
import type { Unit } from "../../plan/plan.ts";
import { GUEST_DIR, HARNESS_DIR, PREFIX_DIR, SITE_PACKAGES_DIR, UNIT_DIR } from "../../sandbox/layout.ts";
import { UnitError } from "../../support/errors.ts";

const PAYLOAD_FILE = `${UNIT_DIR}/payload.json`;
const STDIN_FILE = `${UNIT_DIR}/stdin`;
const CALL_FILE = `${UNIT_DIR}/call.json`;
/** What the agent gave back, and what a driver has to say if it gave nothing. */
export const REPLY_FILE = `${UNIT_DIR}/reply`;
export const FAILURE_FILE = `${UNIT_DIR}/failure.json`;

/** AgentEval Forge's invocation payload. It names each field, so that nothing of a task's grading can slip in. */
function payloadOf({ id, task }: Unit) {
  const tools = (forbidden: boolean) =>
    (task.tools ?? [])
      .filter((tool) => tool.forbidden === forbidden)
      .map(({ name, description }) => ({ name, description }));
  const { steps = null, tokens = null, costUsd = null } = task.budget;
  return {
    schema_version: "evalforge.invocation_payload.v1",
    run_id: id,
    scenario_id: task.id,
    input: task.prompt,
    context: task.context ?? {},
    allowed_tools: tools(false),
    disallowed_tools: tools(true),
    budget: { max_steps: steps, max_tokens: tokens, max_cost_usd: costUsd },
  };
}

/** For an agent that takes only text. */
export function promptWithContext({ prompt, context = {} }: Task): string {
  if (Object.keys(context).length === 0) return prompt;
  return `${prompt.trimEnd()}\n\nContext:\n${JSON.stringify(context, null, 2)}\n`;
}

/** The files that tell the agent, or its driver, what to do. */
export function invocationFiles(unit: Unit, agent: OwnAgent): FileEntry[] {
  const payload = payloadOf(unit);
  const prompt = promptWithContext(unit.task);
  const fill = (mapping: unknown) =>
    fillMapping(mapping, (path) => {
      const value = valueAt({ ...payload, prompt, payload }, path);
      if (value !== undefined) return value;
      throw new UnitError("harness", `${agent.definedIn} uses $${path}, which the task "${unit.task.id}" lacks.`);
    });
  const { way, target, start, headers, deps_factory } = agent;
  const mapped = {
    input: fill(agent.input),
    context: fill(agent.context),
    config: fill(agent.config),
    deps: fill(agent.deps),
  };
  const call = {
    way,
    target,
    start,
    headers,
    deps_factory,
    payload,
    prompt,
    ...mapped,
    maps_output: agent.output !== undefined,
  };
  return [
    inlineFile(PAYLOAD_FILE, JSON.stringify(payload)),
    way === "subprocess"
      ? inlineFile(STDIN_FILE, `${asText(mapped.input ?? payload)}\n`)
      : inlineFile(CALL_FILE, JSON.stringify(call)),
    ...importableCode(agent, unit.harness.install?.python),
  ];
}

export function agentCommand(agent: OwnAgent): string {
  const driver = `${HARNESS_DIR}/${DRIVER_FOLDER}`;
  const files = `${CALL_FILE} ${REPLY_FILE} ${FAILURE_FILE}`;
  const commands: Partial<Record<OwnAgent["way"], string>> = {
    subprocess: `exec <${STDIN_FILE} >${REPLY_FILE}\n${agent.target}`,
    http: `MATRIX_NODE_OPTIONS=$NODE_OPTIONS NODE_OPTIONS= exec ${GUEST_DIR}/bin/matrix-guest ${driver}/http.mts ${files}`,
  };
  return [
    `export MATRIX_AGENT_DIR=${codeDirOf(agent)} MATRIX_PAYLOAD_FILE=${PAYLOAD_FILE}`,
    // The name under which LlamaIndex and older clients look for it.
    'export OPENAI_API_BASE="$OPENAI_BASE_URL"',
    `[ -w "$HOME" ] || export HOME="$MATRIX_STATE_DIR"`,
    commands[agent.way] ?? `exec ${PREFIX_DIR}/bin/python ${driver} ${files}`,
  ].join("\n");
}

/** A task's definition holds its answers, and may be kept anywhere among the agent's code. */
export function withoutTask({ files, agent }: Harness, task: Task): FileEntry[] {
  if (!agent?.hostFolder) return files;
  const definition = /^task\./i.test(basename(task.source)) ? dirname(task.source) : task.source;
  const hidden = resolve("/", agent.codePath, relative(agent.hostFolder, realpathSync(definition)));
  return files.filter(({ path }) => !`/${path}/`.startsWith(`${hidden}/`));
}

function codeDirOf({ codePath }: OwnAgent): string {
  return resolve(HARNESS_DIR, codePath);
}

/** Stands in for installing the project, whose build may need tools, a network or its git history. */
function importableCode(agent: OwnAgent, python: string | undefined): FileEntry[] {
  if (!python) return [];
  const roots = [...new Set([codeDirOf(agent), `${codeDirOf(agent)}/src`, HARNESS_DIR])];
  const path = inlineFile(
    `${SITE_PACKAGES_DIR}/matrix-agent.pth`,
    `import sys; sys.path[:0] = ${JSON.stringify(roots)}\n`,
  );
  if (!agent.distribution) return [path];
  const { name, version } = agent.distribution;
  const metadata = inlineFile("METADATA", `Metadata-Version: 2.1\nName: ${name}\nVersion: ${version}\n`);
  return [path, ...filesUnder(`${SITE_PACKAGES_DIR}/${name.replace(/[\W_]+/g, "_")}-0.dist-info`, [metadata])];
}
