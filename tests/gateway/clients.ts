import type Anthropic from "@anthropic-ai/sdk";
import type { Content } from "@google/genai";
import type OpenAI from "openai";
import type { Api } from "../../src/gateway/protocols/protocols.ts";
import { TASK_PROMPT, type Unit } from "./support.ts";

export const APIS: Api[] = ["openai-chat", "openai-responses", "anthropic", "gemini"];
export const IMAGE = "aW1hZ2U=";

/** What an official client made of a reply. */
export interface Heard {
  text: string;
  reasoning: string;
  calls: { id: string; name: string; input: unknown }[];
  tokens: [number | undefined, number | undefined];
}

/** Each call sends the results of the last reply's tool calls. */
export type Agent = (results?: string[]) => Promise<Heard>;

const model = "hard-coded";
const system = "Be brief.";
const schema = { type: "object" as const, properties: { command: { type: "string" } } };
const imageUrl = `data:image/png;base64,${IMAGE}`;

/** A small agent on the protocol's official client, with a system prompt, an image and a `bash` tool. */
export function agentOf(api: Api, unit: Unit, stream: boolean): Agent {
  if (api === "gemini") return geminiAgent(unit.origin, stream);
  if (api === "anthropic") return anthropicAgent(unit.anthropic, stream);
  return (api === "openai-chat" ? chatAgent : responsesAgent)(unit.openai, stream);
}

function chatAgent(client: OpenAI, stream: boolean): Agent {
  const messages: OpenAI.ChatCompletionMessageParam[] = [
    { role: "system", content: system },
    {
      role: "user",
      content: [
        { type: "text", text: TASK_PROMPT },
        { type: "image_url", image_url: { url: imageUrl } },
      ],
    },
  ];
  let calls: Heard["calls"] = [];
  return async (results = []) => {
    for (const [index, content] of results.entries())
      messages.push({ role: "tool", tool_call_id: `${calls[index]?.id}`, content });
    const request = {
      model,
      messages,
      tools: [{ type: "function" as const, function: { name: "bash", parameters: schema } }],
    };
    let reasoning = "";
    const think = (part: object = {}) => {
      reasoning += ("reasoning_content" in part && part.reasoning_content) || "";
    };
    const { choices, usage } = await (stream
      ? client.chat.completions
          .stream({ ...request, stream_options: { include_usage: true } })
          .on("chunk", (chunk) => think(chunk.choices[0]?.delta))
          .finalChatCompletion()
      : client.chat.completions.create(request));
    const { content, tool_calls } = choices[0]?.message ?? {};
    if (!stream) think(choices[0]?.message);
    messages.push({ role: "assistant", content, tool_calls });
    calls = (tool_calls ?? []).flatMap((call) =>
      call.type === "function"
        ? { id: call.id, name: call.function.name, input: JSON.parse(call.function.arguments) }
        : [],
    );
    return { text: content ?? "", reasoning, calls, tokens: [usage?.prompt_tokens, usage?.completion_tokens] };
  };
}

function responsesAgent(client: OpenAI, stream: boolean): Agent {
  const input: OpenAI.Responses.ResponseInput = [
    {
      role: "user",
      content: [
        { type: "input_text", text: TASK_PROMPT },
        { type: "input_image", image_url: imageUrl, detail: "auto" },
      ],
    },
  ];
  let calls: Heard["calls"] = [];
  return async (results = []) => {
    for (const [index, output] of results.entries())
      input.push({ type: "function_call_output", call_id: `${calls[index]?.id}`, output });
    const tools = [{ type: "function" as const, name: "bash", parameters: schema, strict: false }];
    const request = { model, instructions: system, input, tools, store: false };
    const { output, output_text, usage } = await (stream
      ? client.responses.stream(request).finalResponse()
      : client.responses.create(request));
    input.push(...(output as typeof input));
    calls = output.flatMap((item) =>
      item.type === "function_call" ? { id: item.call_id, name: item.name, input: JSON.parse(item.arguments) } : [],
    );
    const reasoning = output
      .flatMap((item) => (item.type === "reasoning" ? item.summary.map(({ text }) => text) : []))
      .join("");
    return { text: output_text, reasoning, calls, tokens: [usage?.input_tokens, usage?.output_tokens] };
  };
}

function anthropicAgent(client: Anthropic, stream: boolean): Agent {
  const image = { type: "image", source: { type: "base64", media_type: "image/png", data: IMAGE } } as const;
  const messages: Anthropic.MessageParam[] = [{ role: "user", content: [{ type: "text", text: TASK_PROMPT }, image] }];
  let calls: Heard["calls"] = [];
  return async (results = []) => {
    const blocks = results.map((content, index) => ({
      type: "tool_result" as const,
      tool_use_id: `${calls[index]?.id}`,
      content,
    }));
    if (blocks.length > 0) messages.push({ role: "user", content: blocks });
    const request = { model, max_tokens: 1000, system, messages, tools: [{ name: "bash", input_schema: schema }] };
    const { content, usage } = await (stream
      ? client.messages.stream(request).finalMessage()
      : client.messages.create(request));
    messages.push({ role: "assistant", content });
    calls = content.flatMap((block) =>
      block.type === "tool_use" ? { id: block.id, name: block.name, input: block.input } : [],
    );
    return {
      text: content.map((block) => (block.type === "text" ? block.text : "")).join(""),
      reasoning: content.map((block) => (block.type === "thinking" ? block.thinking : "")).join(""),
      calls,
      tokens: [usage.input_tokens + (usage.cache_read_input_tokens ?? 0), usage.output_tokens],
    };
  };
}

function geminiAgent(baseUrl: string, stream: boolean): Agent {
  const image = { inlineData: { mimeType: "image/png", data: IMAGE } };
  const contents: Content[] = [{ role: "user", parts: [{ text: TASK_PROMPT }, image] }];
  let calls: Heard["calls"] = [];
  return async (results = []) => {
    const { GoogleGenAI } = await import("@google/genai");
    const { models } = new GoogleGenAI({ apiKey: "dummy", vertexai: false, httpOptions: { baseUrl } });
    const responses = results.map((output, index) => ({
      functionResponse: { id: calls[index]?.id, name: calls[index]?.name, response: { output } },
    }));
    if (responses.length > 0) contents.push({ role: "user", parts: responses });
    const tools = [{ functionDeclarations: [{ name: "bash", parametersJsonSchema: schema }] }];
    const request = { model, contents, config: { systemInstruction: system, tools } };
    const chunks = stream
      ? await Array.fromAsync(await models.generateContentStream(request))
      : [await models.generateContent(request)];
    const parts = chunks.flatMap(({ candidates }) => candidates?.[0]?.content?.parts ?? []);
    contents.push({ role: "model", parts });
    calls = parts.flatMap(({ functionCall: call }) =>
      call ? { id: `${call.id}`, name: `${call.name}`, input: call.args } : [],
    );
    const textOf = (isThought: boolean) =>
      parts.map(({ text = "", thought = false }) => (thought === isThought ? text : "")).join("");
    const { promptTokenCount, candidatesTokenCount = 0, thoughtsTokenCount = 0 } = chunks.at(-1)?.usageMetadata ?? {};
    const tokens: Heard["tokens"] = [promptTokenCount, candidatesTokenCount + thoughtsTokenCount];
    return { text: textOf(false), reasoning: textOf(true), calls, tokens };
  };
}
