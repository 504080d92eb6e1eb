import { GUEST_DIR } from "../../src/sandbox/layout.ts";
import { remoteModel } from "../support/agents.ts";
import type { Files } from "../support/project.ts";
import type { Answer, ProviderRequest } from "../support/provider.ts";

/** A tool loop with a dated system prompt, which first asks for a title. */
const AGENT = `
import { execSync } from "node:child_process";
import { readFileSync } from "node:fs";
const { OPENAI_BASE_URL, MATRIX_PROMPT_FILE } = process.env;
const ask = async (body) => {
  const response = await fetch(OPENAI_BASE_URL + "/chat/completions", { method: "POST", body: JSON.stringify(body) });
  return (await response.json()).choices[0].message;
};
const task = { role: "user", content: readFileSync(MATRIX_PROMPT_FILE, "utf8") };
await ask({ messages: [{ role: "system", content: "You are a title generator." }, task] });
const messages = [{ role: "system", content: "Now: " + new Date().toISOString() + " " + crypto.randomUUID() }, task];
const parameters = { type: "object", properties: { command: { type: "string" } } };
for (;;) {
  const reply = await ask({ messages, tools: [{ type: "function", function: { name: "bash", parameters } }] });
  if (!reply.tool_calls) break;
  const [{ id, function: call }] = reply.tool_calls;
  const content = execSync("exec 2>&1; " + JSON.parse(call.arguments).command + "\\ntrue", { shell: "bash" }).toString();
  messages.push(reply, { role: "tool", tool_call_id: id, content });
}`;

/** Each call costs a cent. */
export const CALL_USD = 0.01;

export function loopProject(url: string): Files {
  const priced = { price: { input: 100, output: 0 }, retries: 0 };
  const other = { ...priced, model: "other", default: false };
  return {
    "models.yaml": {
      models: { m: remoteModel(url, { ...priced, api_key_env: "TEST_KEY" }), other: remoteModel(url, other) },
    },
    "harnesses/loop/harness.yaml": { run: `exec ${GUEST_DIR}/bin/matrix-guest "$MATRIX_HARNESS_DIR/agent.mjs"` },
    "harnesses/loop/agent.mjs": AGENT,
  };
}

export const KEY = { TEST_KEY: "sk-test-replay-0123456789" };

/** The command that is due: one line of the prompt for each step. Nothing for a title, or at the end. */
export function commandDue({ body: { messages, tools } }: ProviderRequest): string | undefined {
  const lines = `${messages[1]?.content}`.trim().split("\n");
  return tools && lines[messages.filter(({ role }) => role === "assistant").length];
}

export function perform(command: string | undefined): Answer {
  const usage = { input: 100, output: 5 };
  return command ? { toolCalls: [{ name: "bash", arguments: { command } }], usage } : { text: "Done.", usage };
}

export const lines = (...commands: string[]) => commands.join("\n");
