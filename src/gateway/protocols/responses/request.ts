import { isObject, type Json, numberOf, objectOf, objectsOf, stringOf, stringsOf } from "../../../support/json.ts";
import {
  appendParts,
  type Call,
  type Image,
  type Message,
  type Prompt,
  type Text,
  type Tool,
  textOf,
  textParts,
} from "../conversation.ts";
import { readCustomTool, readFunctionTool, readOutputFormat, readSharedSettings, SHARED_FIELDS } from "../openai.ts";
import { contentParts, type Drop, outputLimit, type Settings, toolsLoaded, unreadFields } from "../protocol.ts";

const SEARCH_TOOL = "tool_search";
const FIELDS = [
  ...SHARED_FIELDS,
  ...["input", "instructions", "max_output_tokens", "reasoning", "text", "previous_response_id", "store"],
];

export function readRequest(body: Json): Prompt {
  const unread = unreadFields(body, FIELDS);
  const tools = readTools(body.tools, unread);
  const messages: Message[] = [];
  appendParts(messages, "system", textParts(stringOf(body.instructions)));
  for (const item of typeof body.input === "string" ? [{ content: body.input }] : objectsOf(body.input)) {
    if (item.type !== "additional_tools") readItem(item, messages, unread);
    tools.push(...readTools(item.tools, unread));
  }
  return {
    ...readSharedSettings(body),
    messages,
    tools: [...new Map(tools.map((tool) => [tool.name, tool])).values()],
    continues: stringOf(body.previous_response_id) || undefined,
    maxTokens: numberOf(body.max_output_tokens),
    effort: stringOf(objectOf(body.reasoning).effort) || undefined,
    output: readOutputFormat(objectOf(objectOf(body.text).format)),
    streamUsage: true,
    unread,
  };
}

export function readItem(item: Json, messages: Message[], unread: string[]): void {
  switch (item.type ?? "message") {
    case "message": {
      const isSystem = item.role === "system" || item.role === "developer";
      const role = isSystem ? "system" : item.role === "assistant" ? item.role : "user";
      appendParts(messages, role, readContent(item.content, unread));
      break;
    }
    case "reasoning": {
      const texts = [...objectsOf(item.summary), ...objectsOf(item.content)].map(({ text }) => stringOf(text));
      appendParts(messages, "assistant", [{ type: "reasoning", text: texts.join("\n\n") }]);
      break;
    }
    case "function_call":
    case "custom_tool_call":
    case "tool_search_call":
      appendParts(messages, "assistant", [readCall(item)]);
      break;
    case "function_call_output":
    case "custom_tool_call_output": {
      const content = readContent(item.output, unread);
      appendParts(messages, "user", [{ type: "result", id: stringOf(item.call_id), content }]);
      break;
    }
    case "tool_search_output": {
      const content = textParts(toolsLoaded(readTools(item.tools, unread).map(({ name }) => name)));
      appendParts(messages, "user", [{ type: "result", id: stringOf(item.call_id), content }]);
      break;
    }
    default:
      unread.push(`item ${stringOf(item.type)}`);
  }
}

export function readCall({ type, call_id, name, namespace, arguments: text, input }: Json): Call {
  const given = type === "custom_tool_call" ? { input } : text;
  return {
    type: "call",
    id: stringOf(call_id),
    name: type === "tool_search_call" ? SEARCH_TOOL : qualified(stringOf(namespace), stringOf(name)),
    arguments: isObject(given) ? JSON.stringify(given) : stringOf(given),
  };
}

function readContent(content: unknown, unread: string[]): (Text | Image)[] {
  return contentParts(content).flatMap((part): (Text | Image)[] => {
    const text = part.text ?? part.refusal;
    if (typeof text === "string") return textParts(text);
    if (part.type === "input_image" && part.image_url) return [{ type: "image", url: stringOf(part.image_url) }];
    unread.push(`content ${stringOf(part.type)}`);
    return [];
  });
}

function readTools(tools: unknown, unread: string[]): Tool[] {
  return objectsOf(tools).flatMap((tool): Tool[] => {
    if (tool.type === "function") return [readFunctionTool(tool)];
    if (tool.type === "custom") return [readCustomTool(tool)];
    if (tool.type === SEARCH_TOOL && tool.execution === "client") {
      return [{ ...readFunctionTool(tool), name: SEARCH_TOOL, form: "search" }];
    }
    if (tool.type === "namespace") {
      const namespace = stringOf(tool.name);
      return readTools(tool.tools, unread).map((inner) => ({
        ...inner,
        name: qualified(namespace, inner.name),
        member: { namespace, name: inner.name },
      }));
    }
    unread.push(`tool ${stringOf(tool.type)}`);
    return [];
  });
}

function qualified(namespace: string, name: string): string {
  return namespace ? `${namespace.replace(/__$/, "")}__${name}` : name;
}

export function writeRequest(prompt: Prompt, drop: Drop): Json {
  const { tools, toolChoice, output, effort } = prompt;
  if (prompt.stop?.length) drop("stop sequences");
  const format = output?.schema ? { type: "json_schema", ...output, name: output.name ?? "output" } : undefined;
  const body: Json = {
    input: prompt.messages.flatMap(writeItems),
    ...(tools.length > 0 && {
      // Here alone, a tool is strict unless it says otherwise.
      tools: tools.map(({ name, description, parameters, strict = false }) => {
        return { type: "function", name, description, parameters, strict };
      }),
      tool_choice: typeof toolChoice === "object" ? { type: "function", ...toolChoice } : toolChoice,
      parallel_tool_calls: prompt.parallelCalls,
    }),
    max_output_tokens: prompt.maxTokens,
    temperature: prompt.temperature,
    top_p: prompt.topP,
    text: output && { format: format ?? { type: "json_object" } },
    store: false,
    stream: prompt.stream,
  };
  if (effort) setEffort(body, effort);
  return body;
}

function writeItems({ role, parts }: Message): Json[] {
  const items: Json[] = [];
  for (const part of parts) {
    if (part.type === "reasoning") continue;
    if (part.type === "call") {
      items.push({ type: "function_call", call_id: part.id, name: part.name, arguments: part.arguments || "{}" });
    } else if (part.type === "result") {
      const isText = part.content.every(({ type }) => type === "text");
      const output = isText ? textOf(part.content) : part.content.map(writeContent);
      items.push({ type: "function_call_output", call_id: part.id, output });
    } else if (role === "assistant") {
      items.push({ type: "message", role, content: textOf([part]) });
    } else {
      const open = items.at(-1)?.content;
      if (Array.isArray(open)) open.push(writeContent(part));
      else items.push({ type: "message", role, content: [writeContent(part)] });
    }
  }
  return items;
}

function writeContent(part: Text | Image): Json {
  if (part.type === "text") return { type: "input_text", text: part.text };
  return { type: "input_image", image_url: part.url, detail: "auto" };
}

export function applySettings(body: Json, model: Settings): void {
  body.max_output_tokens = outputLimit(body.max_output_tokens, model);
  if (model.reasoning_effort) setEffort(body, model.reasoning_effort);
  // Its reply would be fetched later, past the meter.
  delete body.background;
}

function setEffort(body: Json, effort: string): void {
  body.reasoning = { ...objectOf(body.reasoning), effort };
  if (body.store === false) body.include = [...new Set([...stringsOf(body.include), "reasoning.encrypted_content"])];
}
