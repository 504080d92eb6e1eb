/** A conversation of two steps with a stand-in, held by the official client of its protocol. */
import Anthropic from "@anthropic-ai/sdk";
import { type Content, type GenerateContentResponse, GoogleGenAI, Type } from "@google/genai";
import OpenAI from "openai";
import type { ChatCompletionChunk, ChatCompletionMessageParam } from "openai/resources";
import type { ResponseInputItem } from "openai/resources/responses/responses";
import { type Json, objectOf, objectsOf, stringOf } from "../../src/support/json.ts";
import type { Model, StandIn } from "./index.ts";

export const REASONING = "Two commands will do, and they don't depend on each other.";
export const FIRST = {
  text: "I’ll run both — at once 🙂.",
  calls: [
    { name: "shell", arguments: { command: 'echo "één"' } },
    { name: "shell", arguments: { command: "echo two" } },
  ],
};

/** Makes the two calls, and then tells what it sees. */
export const TWO_STEPS: Model = ({ results, images, system, user, tools }) => {
  if (results.length === 0) return { reasoning: REASONING, ...FIRST };
  const seen = [
    system,
    user.trim(),
    images,
    JSON.stringify(tools[0]?.parameters.required),
    ...results.map(({ text }) => text),
  ];
  return { reasoning: "That is all.", text: seen.join("|") };
};
export const LAST_TEXT = 'Be brief.|Count.|1|["command"]|result 0|result 1';

/** What a client made of one reply. */
export interface Heard {
  reasoning: string;
  text: string;
  calls: { id: string; name: string; arguments: unknown }[];
  /** With those that were cached. */
  inputTokens: number | undefined;
  totalTokens: number | undefined;
}

const SYSTEM = "Be brief.";
const PROMPT = "Count.";
const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";
const PIXEL_URL = `data:image/png;base64,${PIXEL}`;
const SHELL = { name: "shell", description: "Run a command." };
const SCHEMA = { type: "object" as const, properties: { command: { type: "string" } }, required: ["command"] };

type Step = (previous?: Heard) => Promise<Heard>;

export async function converse(provider: StandIn, stream: boolean): Promise<[Heard, Heard]> {
  const start = { "openai-responses": responses, anthropic, gemini }[provider.entry.api] ?? chat;
  const step = start(provider, Object.values(provider.env)[0] ?? "none", stream);
  const first = await step();
  return [first, await step(first)];
}

function chat({ entry }: StandIn, apiKey: string, stream: boolean): Step {
  const client = new OpenAI({ baseURL: entry.base_url, apiKey, maxRetries: 0 });
  const image = entry.images === false ? [] : [{ type: "image_url" as const, image_url: { url: PIXEL_URL } }];
  const messages: ChatCompletionMessageParam[] = [
    { role: "system", content: SYSTEM },
    { role: "user", content: [{ type: "text", text: PROMPT }, ...image] },
  ];
  const request = {
    model: entry.model,
    messages,
    tools: [{ type: "function" as const, function: { ...SHELL, parameters: SCHEMA } }],
  };
  const ask = async () => {
    if (!stream) {
      const { choices, usage } = await client.chat.completions.create(request);
      return { message: objectOf(choices[0]?.message), usage };
    }
    const stream_options = entry.model.startsWith("mistral") ? undefined : { include_usage: true };
    const chunks = await Array.fromAsync(await client.chat.completions.create({ ...request, stream, stream_options }));
    return { message: joinChunks(chunks), usage: chunks.at(-1)?.usage };
  };
  return async (previous) => {
    for (const [index, { id }] of previous?.calls.entries() ?? []) {
      messages.push({ role: "tool", tool_call_id: id, content: `result ${index}` });
    }
    const { message, usage } = await ask();
    messages.push(message as unknown as ChatCompletionMessageParam);
    const textOf = (parts: Json[]) => parts.map(({ text }) => stringOf(text)).join("");
    const parts = objectsOf(message.content);
    return {
      reasoning:
        stringOf(message.reasoning_content ?? message.reasoning) +
        textOf(parts.flatMap(({ thinking }) => objectsOf(thinking))),
      text: stringOf(message.content) + textOf(parts),
      calls: objectsOf(message.tool_calls).map((call) => {
        const { name, arguments: input } = objectOf(call.function);
        return { id: stringOf(call.id), name: stringOf(name), arguments: JSON.parse(stringOf(input)) };
      }),
      inputTokens: usage?.prompt_tokens,
      totalTokens: usage?.total_tokens,
    };
  };
}

/** The client's own joining knows only OpenAI's fields. */
function joinChunks(chunks: ChatCompletionChunk[]): Json {
  const message: Json = { role: "assistant" };
  const calls: ChatCompletionChunk.Choice.Delta.ToolCall[] = [];
  const asList = (value: unknown) => (typeof value === "string" ? [{ type: "text", text: value }] : [value].flat());
  for (const { role: _, tool_calls = [], ...fields } of chunks.flatMap(({ choices }) => choices[0]?.delta ?? [])) {
    for (const delta of tool_calls) {
      const begun = calls[delta.index]?.function;
      if (begun) begun.arguments += delta.function?.arguments ?? "";
      else calls.push(delta);
    }
    for (const [key, value] of Object.entries(fields).filter(([, each]) => each)) {
      const before = message[key];
      if (!before) message[key] = value;
      else message[key] = typeof before === "string" ? before + value : [...asList(before), ...asList(value)];
    }
  }
  return calls.length > 0 ? { ...message, tool_calls: calls } : message;
}

function responses({ entry }: StandIn, apiKey: string, stream: boolean): Step {
  const client = new OpenAI({ baseURL: entry.base_url, apiKey, maxRetries: 0 });
  const content = [
    { type: "input_text" as const, text: PROMPT },
    { type: "input_image" as const, image_url: PIXEL_URL, detail: "auto" as const },
  ];
  const input: ResponseInputItem[] = [{ role: "user", content }];
  const request = {
    model: entry.model,
    instructions: SYSTEM,
    input,
    tools: [{ type: "function" as const, ...SHELL, parameters: SCHEMA, strict: false }],
    reasoning: { summary: "auto" as const },
    store: false,
  };
  const ask = async () => {
    if (!stream) return client.responses.create(request);
    const events = await Array.fromAsync(client.responses.stream(request));
    const said = events.map((event) => (event.type === "response.output_text.delta" ? event.delta : "")).join("");
    const { usage } = events.flatMap((event) => (event.type === "response.completed" ? event.response : []))[0] ?? {};
    const output = events.flatMap((event) => (event.type === "response.output_item.done" ? event.item : []));
    return { output, usage, output_text: said };
  };
  return async (previous) => {
    for (const [index, { id }] of previous?.calls.entries() ?? []) {
      input.push({ type: "function_call_output", call_id: id, output: `result ${index}` });
    }
    const { output, usage, output_text } = await ask();
    input.push(...(output as ResponseInputItem[]));
    return {
      reasoning: output
        .flatMap((item) => (item.type === "reasoning" ? item.summary.map(({ text }) => text) : []))
        .join(""),
      text: output_text,
      calls: output.flatMap((item) =>
        item.type === "function_call"
          ? { id: item.call_id, name: item.name, arguments: JSON.parse(item.arguments) }
          : [],
      ),
      inputTokens: usage?.input_tokens,
      totalTokens: usage?.total_tokens,
    };
  };
}

function anthropic({ entry }: StandIn, apiKey: string, stream: boolean): Step {
  const client = new Anthropic({ baseURL: new URL(entry.base_url).origin, apiKey, maxRetries: 0 });
  const image = {
    type: "image" as const,
    source: { type: "base64" as const, media_type: "image/png" as const, data: PIXEL },
  };
  const messages: Anthropic.MessageParam[] = [{ role: "user", content: [{ type: "text", text: PROMPT }, image] }];
  const request = {
    model: entry.model,
    max_tokens: 1000,
    system: SYSTEM,
    messages,
    tools: [{ ...SHELL, input_schema: SCHEMA }],
    thinking: { type: "adaptive" as const, display: "summarized" as const },
    cache_control: { type: "ephemeral" as const },
  };
  return async (previous) => {
    const results = previous?.calls.map(({ id }, index) => ({
      type: "tool_result" as const,
      tool_use_id: id,
      content: `result ${index}`,
    }));
    if (results) messages.push({ role: "user", content: results });
    const { content, usage } = await (stream
      ? client.messages.stream(request).finalMessage()
      : client.messages.create(request));
    messages.push({ role: "assistant", content });
    const inputTokens =
      usage.input_tokens + Number(usage.cache_read_input_tokens) + Number(usage.cache_creation_input_tokens);
    return {
      reasoning: content.map((block) => (block.type === "thinking" ? block.thinking : "")).join(""),
      text: content.map((block) => (block.type === "text" ? block.text : "")).join(""),
      calls: content.flatMap((block) =>
        block.type === "tool_use" ? { id: block.id, name: block.name, arguments: block.input } : [],
      ),
      inputTokens,
      totalTokens: inputTokens + usage.output_tokens,
    };
  };
}

function gemini({ entry }: StandIn, apiKey: string, stream: boolean): Step {
  const { models } = new GoogleGenAI({
    apiKey,
    vertexai: false,
    httpOptions: { baseUrl: new URL(entry.base_url).origin },
  });
  const contents: Content[] = [
    { role: "user", parts: [{ text: PROMPT }, { inlineData: { mimeType: "image/png", data: PIXEL } }] },
  ];
  const parameters = { type: Type.OBJECT, properties: { command: { type: Type.STRING } }, required: ["command"] };
  const config = {
    systemInstruction: SYSTEM,
    tools: [{ functionDeclarations: [{ ...SHELL, parameters }] }],
    thinkingConfig: { includeThoughts: true },
  };
  const request = { model: entry.model, contents, config };
  return async (previous) => {
    const results = previous?.calls.map(({ id, name }, index) => ({
      functionResponse: { id, name, response: { output: `result ${index}` } },
    }));
    if (results) contents.push({ role: "user", parts: results });
    const chunks: GenerateContentResponse[] = stream
      ? await Array.fromAsync(await models.generateContentStream(request))
      : [await models.generateContent(request)];
    const parts = chunks.flatMap(({ candidates }) => candidates?.[0]?.content?.parts ?? []);
    contents.push({ role: "model", parts });
    const usage = chunks.at(-1)?.usageMetadata;
    return {
      reasoning: parts.map(({ text, thought }) => (thought ? text : "")).join(""),
      text: parts.map(({ text = "", thought }) => (thought ? "" : text)).join(""),
      calls: parts.flatMap(({ functionCall: call }) =>
        call ? { id: stringOf(call.id), name: stringOf(call.name), arguments: call.args } : [],
      ),
      inputTokens: usage?.promptTokenCount,
      totalTokens: usage?.totalTokenCount,
    };
  };
}
