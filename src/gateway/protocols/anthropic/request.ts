import type { IncomingHttpHeaders } from "node:http";
import { limitsOf } from "../../../catalog/models/limits.ts";
import {
  booleanOf,
  isObject,
  type Json,
  numberOf,
  objectOf,
  objectsOf,
  stringOf,
  stringsOf,
} from "../../../support/json.ts";
import {
  appendParts,
  argumentsOf,
  type Image,
  type Message,
  type Part,
  type Prompt,
  type Text,
  type Tool,
  textOf,
  textParts,
} from "../conversation.ts";
import { contentParts, type Drop, outputLimit, type Settings, toolsLoaded, unreadFields } from "../protocol.ts";

/** The protocol requires a limit, which others leave to the provider. This is for a model whose own is unknown. */
const DEFAULT_MAX_TOKENS = 16_384;
const MIN_THINKING_TOKENS = 1024;
/** Claude Code's changing first line, which only Anthropic ignores. Elsewhere it would defeat the prompt cache. */
const ATTRIBUTION = "x-anthropic-billing-header:";
const BINDING_BETA = "thinking-binding-controls-2026-08-01";
const FIELDS = [
  ...["model", "system", "messages", "tools", "tool_choice", "stream"],
  ...["max_tokens", "temperature", "top_p", "stop_sequences", "output_config"],
];

export function headers(key: string | undefined, fromClient: IncomingHttpHeaders, body: Json): Record<string, string> {
  const asked = stringOf(fromClient["anthropic-beta"]);
  const needed = objectOf(body.thinking).block_binding && !asked.includes(BINDING_BETA) && BINDING_BETA;
  const beta = [asked, needed].filter(Boolean).join(",");
  return {
    "anthropic-version": stringOf(fromClient["anthropic-version"]) || "2023-06-01",
    ...(beta && { "anthropic-beta": beta }),
    ...(key && { "x-api-key": key }),
  };
}

export function readRequest(body: Json): Prompt {
  const unread = unreadFields(body, FIELDS);
  const messages: Message[] = [];
  const system = contentParts(body.system).filter(({ text }) => !stringOf(text).startsWith(ATTRIBUTION));
  for (const { role, content } of [{ role: "system", content: system }, ...objectsOf(body.messages)]) {
    const parts = contentParts(content).flatMap((block) => readBlock(block, unread));
    appendParts(messages, role === "assistant" || role === "system" ? role : "user", parts);
  }
  const choice = objectOf(body.tool_choice);
  const { effort, format } = objectOf(body.output_config);
  return {
    messages,
    tools: objectsOf(body.tools).flatMap((tool) => readTool(tool, unread)),
    toolChoice: readToolChoice(choice),
    parallelCalls: choice.disable_parallel_tool_use === true ? false : undefined,
    maxTokens: numberOf(body.max_tokens),
    temperature: numberOf(body.temperature),
    topP: numberOf(body.top_p),
    stop: body.stop_sequences ? stringsOf(body.stop_sequences) : undefined,
    effort: stringOf(effort) || undefined,
    output: isObject(format) ? { schema: objectOf(format.schema) } : undefined,
    stream: body.stream === true,
    streamUsage: true,
    unread,
  };
}

function readBlock(block: Json, unread: string[]): Part[] {
  switch (block.type) {
    case "thinking":
    case "redacted_thinking":
      return [{ type: "reasoning", text: stringOf(block.thinking) }];
    case "tool_use":
      return [
        {
          type: "call",
          id: stringOf(block.id),
          name: stringOf(block.name),
          arguments: JSON.stringify(block.input ?? {}),
        },
      ];
    case "tool_result": {
      const content = contentParts(block.content).flatMap((part) => readContent(part, unread));
      return [{ type: "result", id: stringOf(block.tool_use_id), content, failed: booleanOf(block.is_error) }];
    }
    default:
      return readContent(block, unread);
  }
}

function readContent(block: Json, unread: string[]): (Text | Image)[] {
  const { type, media_type, data, url } = objectOf(block.source);
  if (block.type === "text") return textParts(stringOf(block.text));
  if (block.type === "tool_reference") return textParts(toolsLoaded([stringOf(block.tool_name)]));
  if (block.type === "document" && type === "text") return textParts(stringOf(data));
  if (block.type === "image" && type !== "file") {
    return [{ type: "image", url: stringOf(url) || `data:${stringOf(media_type)};base64,${stringOf(data)}` }];
  }
  unread.push(`content ${stringOf(block.type)}`);
  return [];
}

function readTool({ type, name, description, input_schema: parameters, strict }: Json, unread: string[]): Tool[] {
  if (isObject(parameters)) {
    return [{ name: stringOf(name), description: stringOf(description), parameters, strict: booleanOf(strict) }];
  }
  unread.push(`tool ${stringOf(type)}`);
  return [];
}

function readToolChoice({ type, name }: Json): Prompt["toolChoice"] {
  if (type === "tool") return { name: stringOf(name) };
  if (type === "any") return "required";
  return type === "auto" || type === "none" ? type : undefined;
}

export function writeRequest(prompt: Prompt, drop: Drop): Json {
  const { tools, output, temperature } = prompt;
  const system = prompt.messages[0]?.role === "system" ? prompt.messages[0] : undefined;
  const turns: Message[] = [];
  for (const { role, parts } of prompt.messages.slice(system ? 1 : 0)) {
    const accepted = parts.filter((part) => writeBlock(part) !== undefined);
    appendParts(turns, role === "assistant" ? role : "user", accepted);
  }
  const messages = turns.map(({ role, parts }) => ({
    role,
    content: parts.toSorted((a, b) => Number(b.type === "result") - Number(a.type === "result")).map(writeBlock),
  }));
  // The other protocols cache a prompt unasked, so their harnesses would pay several times over without this.
  Object.assign(messages.at(-1)?.content.at(-1) ?? {}, { cache_control: { type: "ephemeral" } });
  if (output && !output.schema) drop("JSON output without a schema");

  const body: Json = {
    system: system && textOf(system.parts, "\n\n"),
    messages,
    ...(tools.length > 0 && {
      tools: tools.map(({ name, description, parameters }) => ({
        name,
        description,
        input_schema: { type: "object", ...parameters },
      })),
      tool_choice: writeToolChoice(prompt),
    }),
    max_tokens: prompt.maxTokens,
    temperature: temperature && Math.min(temperature, 1),
    top_p: prompt.topP,
    stop_sequences: prompt.stop,
    output_config: output?.schema && { format: { type: "json_schema", schema: output.schema } },
    stream: prompt.stream,
  };
  if (prompt.effort) setEffort(body, prompt.effort);
  return body;
}

/** Undefined for what the provider would refuse: blank text, and reasoning, which it takes only as it signed it. */
function writeBlock(part: Part): Json | undefined {
  switch (part.type) {
    case "text":
      return /\S/.test(part.text) ? { type: "text", text: part.text } : undefined;
    case "reasoning":
      return undefined;
    case "call":
      return { type: "tool_use", id: writeId(part.id), name: part.name, input: argumentsOf(part) };
    case "result": {
      const content = part.content.flatMap((inner) => writeBlock(inner) ?? []);
      return { type: "tool_result", tool_use_id: writeId(part.id), content, is_error: part.failed };
    }
    case "image": {
      const [head, media_type] = /^data:([^;,]*)[^,]*,/.exec(part.url) ?? [];
      const source = head
        ? { type: "base64", media_type, data: part.url.slice(head.length) }
        : { type: "url", url: part.url };
      return { type: "image", source };
    }
  }
}

function writeId(id: string): string {
  return id.replace(/[^\w-]/g, "_");
}

function writeToolChoice({ toolChoice = "auto", parallelCalls }: Prompt): Json {
  if (toolChoice === "none") return { type: toolChoice };
  const choice =
    typeof toolChoice === "object" ? { type: "tool", ...toolChoice } : { type: toolChoice === "auto" ? "auto" : "any" };
  return { ...choice, disable_parallel_tool_use: parallelCalls === false || undefined };
}

export function applySettings(body: Json, model: Settings): void {
  const limit =
    outputLimit(body.max_tokens, model) ?? limitsOf({ facts: model.facts }).max_output_tokens ?? DEFAULT_MAX_TOKENS;
  body.max_tokens = limit;
  if (model.reasoning_effort) setEffort(body, model.reasoning_effort);
  const thinking = objectOf(body.thinking);
  if ((numberOf(thinking.budget_tokens) ?? 0) >= limit) {
    body.thinking = limit > MIN_THINKING_TOKENS ? { ...thinking, budget_tokens: limit - 1 } : undefined;
  }
}

function setEffort(body: Json, effort: string): void {
  const thinks = effort !== "none";
  body.thinking = { type: thinks ? "adaptive" : "disabled" };
  const level = effort === "minimal" ? "low" : effort;
  body.output_config = { ...objectOf(body.output_config), effort: thinks ? level : undefined };
  if (!thinks) return;
  // Thinking allows no other sampling than the provider's own.
  for (const field of ["temperature", "top_p", "top_k"]) delete body[field];
}
