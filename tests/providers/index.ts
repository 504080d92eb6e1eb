/**
 * Strict stand-ins for real providers. Each refuses what its provider is known to refuse, and replies in its shapes.
 *
 *   await using provider = await startDialect("anthropic", {
 *     model: ({ results }) =>
 *       results.length > 0 ? "Done." : { reasoning: "Look first.", calls: [{ name: "shell", arguments: { command: "ls" } }] },
 *   });
 *   const project = new Project({ "models.yaml": { models: { claude: provider.entry } } });
 *   project.env = provider.env;
 *   await project.expect(0, "run", …);
 *   assert.deepEqual(provider.refusals, []);
 *   assert.deepEqual(provider.requests.flatMap(({ lost }) => lost), []);
 *
 * Files and types of packages are cited as of @anthropic-ai/sdk 1.25.0, @earendil-works/pi-ai 1.12.0, @google/genai
 * 3.12.0, dashscope 2.2.0, litellm 1.116.0, mistral-common 1.13.1, mistralai 3.14.0, openai 7.83.0, openrouter 1.3.277,
 * pydantic-ai 2.85.0 and vllm 0.36.0. Repositories are cited as of ollama/ollama fb307609, pydantic/pydantic-ai
 * 4fda3898, vercel/ai ed857f50 and anthropics/skills 9d2f1ae1.
 */
import type { Dialect } from "./dialect.ts";
import { ANTHROPIC } from "./dialects/anthropic.ts";
import { DASHSCOPE } from "./dialects/dashscope.ts";
import { DEEPSEEK } from "./dialects/deepseek.ts";
import { GEMINI } from "./dialects/gemini.ts";
import { GEMINI_OPENAI } from "./dialects/gemini-openai.ts";
import { MISTRAL } from "./dialects/mistral.ts";
import { OLLAMA } from "./dialects/ollama.ts";
import { OPENAI_CHAT } from "./dialects/openai-chat.ts";
import { OPENAI_RESPONSES } from "./dialects/openai-responses.ts";
import { OPENROUTER } from "./dialects/openrouter.ts";
import { VLLM } from "./dialects/vllm.ts";
import { type Options, type StandIn, serve } from "./server.ts";

export type { Failure, Model, Reply, Tool, Turn, View } from "./conversation.ts";
export type { Refusal, SeenRequest, StandIn } from "./server.ts";

const BY_NAME = {
  "openai-chat": OPENAI_CHAT,
  "openai-responses": OPENAI_RESPONSES,
  anthropic: ANTHROPIC,
  gemini: GEMINI,
  "gemini-openai": GEMINI_OPENAI,
  deepseek: DEEPSEEK,
  dashscope: DASHSCOPE,
  mistral: MISTRAL,
  openrouter: OPENROUTER,
  vllm: VLLM,
  ollama: OLLAMA,
} satisfies Record<string, Dialect>;

export type DialectName = keyof typeof BY_NAME;

export const DIALECTS = Object.keys(BY_NAME) as DialectName[];

export function startDialect(dialect: DialectName, options: Options = {}): Promise<StandIn> {
  return serve(BY_NAME[dialect], options);
}

export function rulesOf(dialect: DialectName): string[] {
  return BY_NAME[dialect].rules.map(({ name }) => name);
}
