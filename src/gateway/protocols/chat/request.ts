import { isObject, type Json, numberOf, objectOf, objectsOf, stringOf, stringsOf } from "../../../support/json.ts";
import {
  appendParts,
  type Call,
  type Image,
  type Message,
  type Part,
  type Prompt,
  partsOf,
  type Text,
  textOf,
  textParts,
} from "../conversation.ts";
import { readCustomTool, readFunctionTool, readOutputFormat, readSharedSettings, SHARED_FIELDS } from "../openai.ts";
import { contentParts, outputLimit, type Settings, unreadFields } from "../protocol.ts";

const LIMIT_FIELDS = ["max_tokens", "max_completion_tokens"];
const FIELDS = [
  ...SHARED_FIELDS,
  ...LIMIT_FIELDS,
  "messages",
  "stop",
  "reasoning_effort",
  "response_format",
  "stream_options",
];

export function readRequest(body: Json): Prompt {
  const unread = unreadFields(body, FIELDS);
  const messages: Message[] = [];
  for (const message of objectsOf(body.messages)) {
    const content = readContent(message.content, unread);
    if (message.role === "assistant") {
      appendParts(messages, "assistant", [...content, ...objectsOf(message.tool_calls).map(readCall)]);
    } else if (message.role === "tool") {
      appendParts(messages, "user", [{ type: "result", id: stringOf(message.tool_call_id), content }]);
    } else {
      appendParts(messages, message.role === "system" || message.role === "developer" ? "system" : "user", content);
    }
  }
  const tools = objectsOf(body.tools).flatMap((tool) => {
    if (isObject(tool.function)) return [readFunctionTool(tool.function)];
    if (isObject(tool.custom)) return [readCustomTool(tool.custom)];
    unread.push(`tool ${stringOf(tool.type)}`);
    return [];
  });
  return {
    ...readSharedSettings(body),
    messages,
    tools,
    maxTokens: numberOf(body.max_completion_tokens ?? body.max_tokens),
    stop: body.stop ? stringsOf(body.stop) : undefined,
    effort: stringOf(body.reasoning_effort) || undefined,
    output: readOutputFormat(objectOf(body.response_format)),
    streamUsage: objectOf(body.stream_options).include_usage === true,
    unread,
  };
}

export function readContent(content: unknown, unread: string[]): (Text | Image)[] {
  return contentParts(content).flatMap((part): (Text | Image)[] => {
    if (part.type === "text" || part.type === "refusal") return textParts(stringOf(part.text ?? part.refusal));
    if (part.type === "thinking") return [];
    if (part.type === "image_url")
      return [{ type: "image", url: stringOf(objectOf(part.image_url).url ?? part.image_url) }];
    unread.push(`content ${stringOf(part.type)}`);
    return [];
  });
}

export function readCall(call: Json): Call {
  const { name, arguments: given, input } = objectOf(call.function ?? call.custom);
  const value = input === undefined ? given : { input };
  return {
    type: "call",
    id: stringOf(call.id),
    name: stringOf(name),
    arguments: isObject(value) ? JSON.stringify(value) : stringOf(value),
  };
}

export function writeRequest(prompt: Prompt): Json {
  const { tools, toolChoice, output } = prompt;
  return {
    messages: prompt.messages.flatMap(writeMessage),
    ...(tools.length > 0 && {
      tools: tools.map(({ name, description, parameters, strict }) => ({
        type: "function",
        function: { name, description, parameters, strict: strict || undefined },
      })),
      tool_choice: typeof toolChoice === "object" ? { type: "function", function: toolChoice } : toolChoice,
      parallel_tool_calls: prompt.parallelCalls,
    }),
    max_tokens: prompt.maxTokens,
    temperature: prompt.temperature,
    top_p: prompt.topP,
    stop: prompt.stop?.length ? prompt.stop : undefined,
    reasoning_effort: prompt.effort,
    response_format:
      output &&
      (output.schema
        ? { type: "json_schema", json_schema: { ...output, name: output.name ?? "output" } }
        : { type: "json_object" }),
    stream: prompt.stream,
  };
}

function writeMessage({ role, parts }: Message, index: number): Json[] {
  if (role === "assistant") {
    const calls = partsOf(parts, "call").map(writeCall);
    const content = textOf(parts) || (calls.length > 0 ? null : "");
    return [{ role, content, tool_calls: calls.length > 0 ? calls : undefined }];
  }
  // Many chat templates accept a system message only at the start.
  if (role === "system") return [{ role: index === 0 ? role : "user", content: textOf(parts, "\n\n") }];

  const results = partsOf(parts, "result");
  // A tool message holds only text, so its images follow in a user message.
  const rest = parts.flatMap((part): Part[] => (part.type === "result" ? partsOf(part.content, "image") : [part]));
  return [
    ...results.map((result) => ({ role: "tool", tool_call_id: result.id, content: textOf(result.content) })),
    ...(rest.length > 0 ? [{ role, content: writeContent(rest) }] : []),
  ];
}

function writeContent(parts: Part[]): string | Json[] {
  if (parts.every((part) => part.type === "text")) return textOf(parts);
  return parts.map((part) => (part.type === "image" ? { type: "image_url", image_url: { url: part.url } } : part));
}

export function writeCall({ id, name, arguments: text }: Call): Json {
  return { id, type: "function", function: { name, arguments: text || "{}" } };
}

export function applySettings(body: Json, model: Settings): void {
  const limit = outputLimit(body.max_completion_tokens ?? body.max_tokens, model);
  // OpenAI's reasoning models refuse the old name, and many other servers ignore the new one.
  const field = /\.(openai|azure)\.com$/.test(new URL(model.base_url).hostname)
    ? "max_completion_tokens"
    : "max_tokens";
  for (const name of LIMIT_FIELDS) delete body[name];
  if (!LIMIT_FIELDS.some((name) => model.params[name])) body[field] = limit;
  if (model.reasoning_effort) body.reasoning_effort = model.reasoning_effort;
  if (body.stream === true) body.stream_options = { ...objectOf(body.stream_options), include_usage: true };
}
