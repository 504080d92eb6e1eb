import { isObject, type Json, numberOf, objectOf, objectsOf, stringOf, stringsOf } from "../../../support/json.ts";
import {
  appendParts,
  argumentsOf,
  type Call,
  type Image,
  type Message,
  type Part,
  type Prompt,
  partsOf,
  type Result,
  type Text,
  type Tool,
  textOf,
  textParts,
} from "../conversation.ts";
import { type Drop, MADE_UP, outputLimit, type Settings, UNSIGNED, unreadFields } from "../protocol.ts";
import { camelCase } from "./wire.ts";

const FIELDS = ["model", "stream", "contents", "systemInstruction", "tools", "toolConfig", "generationConfig"];
const SETTINGS = [
  ...["maxOutputTokens", "temperature", "topP", "stopSequences", "thinkingConfig"],
  ...["responseMimeType", "responseSchema", "responseJsonSchema"],
];

export function readRequest(body: Json): Prompt {
  const config = objectOf(body.generationConfig);
  const unread = [...unreadFields(body, FIELDS), ...unreadFields(config, SETTINGS)];
  const schema = config.responseJsonSchema ?? asJsonSchema(config.responseSchema);
  const { thinkingLevel, thinkingBudget } = objectOf(config.thinkingConfig);
  return {
    messages: readMessages(body, unread),
    tools: objectsOf(body.tools).flatMap((tool) => readTools(tool, unread)),
    toolChoice: readToolChoice(objectOf(objectOf(body.toolConfig).functionCallingConfig)),
    maxTokens: numberOf(config.maxOutputTokens),
    temperature: numberOf(config.temperature),
    topP: numberOf(config.topP),
    stop: config.stopSequences ? stringsOf(config.stopSequences) : undefined,
    effort: thinkingBudget === 0 ? "none" : stringOf(thinkingLevel).toLowerCase() || undefined,
    output: isObject(schema) ? { schema } : config.responseMimeType === "application/json" ? {} : undefined,
    stream: body.stream === true,
    streamUsage: true,
    unread,
  };
}

function readMessages({ systemInstruction, contents }: Json, unread: string[]): Message[] {
  const messages: Message[] = [];
  const system = objectsOf([objectOf(systemInstruction).parts].flat());
  appendParts(
    messages,
    "system",
    system.flatMap((part) => readContent(part, unread)),
  );
  /** Ids are optional, so a result may answer the first call of its name that has had none. */
  let open: Call[] = [];
  let calls = 0;
  for (const { role, parts } of objectsOf(contents)) {
    if (role === "model" && messages.at(-1)?.role !== "assistant") open = [];
    const read = objectsOf(parts).flatMap((part): Part[] => {
      if (isObject(part.functionResponse)) return [readResult(part.functionResponse, open, unread)];
      const isSigned = part.thoughtSignature && part.thoughtSignature !== UNSIGNED;
      const thought: Part[] = [{ type: "reasoning", text: part.thought ? stringOf(part.text) : "" }];
      if (part.thought) return thought;
      if (!isObject(part.functionCall)) return [...(isSigned ? thought : []), ...readContent(part, unread)];
      const call = readCall(part.functionCall, `${MADE_UP}${calls++}`);
      open.push(call);
      return [...(isSigned ? thought : []), call];
    });
    appendParts(messages, role === "model" ? "assistant" : "user", read);
  }
  return messages;
}

export function readCall({ id, name, args }: Json, spareId: string): Call {
  return { type: "call", id: stringOf(id) || spareId, name: stringOf(name), arguments: JSON.stringify(args ?? {}) };
}

function readResult({ id, name, response, parts }: Json, open: Call[], unread: string[]): Result {
  const call = open.find((each) => each.id === id) ?? open.find((each) => each.name === name);
  if (call) open.splice(open.indexOf(call), 1);
  const [only, ...others] = Object.values(objectOf(response));
  const text = typeof only === "string" && others.length === 0 ? only : JSON.stringify(response ?? {});
  const content = [...textParts(text), ...objectsOf(parts).flatMap((part) => readContent(part, unread))];
  return { type: "result", id: call?.id ?? stringOf(id), content, failed: objectOf(response).error ? true : undefined };
}

function readContent(part: Json, unread: string[]): (Text | Image)[] {
  const { text, inlineData, fileData, thoughtSignature: _, ...rest } = part;
  if (typeof text === "string") return textParts(text);
  const { mimeType, data, fileUri } = objectOf(inlineData ?? fileData);
  if (stringOf(mimeType).startsWith("image/")) {
    // Google's Python client writes the alphabet that is safe in addresses.
    const base64 = stringOf(data).replaceAll("-", "+").replaceAll("_", "/");
    return [{ type: "image", url: stringOf(fileUri) || `data:${mimeType};base64,${base64}` }];
  }
  const kind = stringOf(mimeType) || Object.keys(rest)[0] || (fileData ? "file" : "");
  if (kind) unread.push(`content ${kind}`);
  return [];
}

function readTools({ functionDeclarations, ...hosted }: Json, unread: string[]): Tool[] {
  unread.push(...Object.keys(hosted).map((kind) => `tool ${kind}`));
  return objectsOf(functionDeclarations).map(({ name, description, parameters, parametersJsonSchema }) => {
    const schema = parametersJsonSchema ?? asJsonSchema(parameters);
    return {
      name: stringOf(name),
      description: stringOf(description),
      parameters: isObject(schema) ? schema : { type: "object", properties: {} },
    };
  });
}

/** Gemini's own schemas spell types in capitals and counts as text, and mark what may be null. */
function asJsonSchema(given: unknown): Json | undefined {
  if (!isObject(given)) return undefined;
  const { type, nullable, properties, items, anyOf, propertyOrdering: _, ...rest } = given;
  const name = stringOf(type).toLowerCase() || undefined;
  const fields = Object.entries(rest).map(([key, value]) => [key, /^(min|max)[A-Z]/.test(key) ? Number(value) : value]);
  const members = Object.entries(objectOf(properties)).map(([key, value]) => [key, asJsonSchema(value)]);
  return {
    ...Object.fromEntries(fields),
    type: name && nullable ? [name, "null"] : name,
    properties: properties ? Object.fromEntries(members) : undefined,
    items: asJsonSchema(items),
    anyOf: anyOf ? objectsOf(anyOf).map(asJsonSchema) : undefined,
  };
}

function readToolChoice({ mode, allowedFunctionNames }: Json): Prompt["toolChoice"] {
  const [name, ...others] = stringsOf(allowedFunctionNames);
  const choice = stringOf(mode).toLowerCase();
  if (choice === "any") return name && others.length === 0 ? { name } : "required";
  return choice === "auto" || choice === "none" ? choice : undefined;
}

export function writeRequest(prompt: Prompt, drop: Drop): Json {
  const { tools, toolChoice, output } = prompt;
  if (prompt.parallelCalls === false && tools.length > 0) drop("ban on parallel calls");
  const system = prompt.messages[0]?.role === "system" ? prompt.messages[0] : undefined;
  const turns: Message[] = [];
  for (const { role, parts } of prompt.messages.slice(system ? 1 : 0)) {
    const accepted = parts.filter(({ type }) => type !== "reasoning");
    appendParts(turns, role === "assistant" ? role : "user", accepted);
  }
  const functionDeclarations = tools.map(({ name, description, parameters }) => {
    return { name, description, parametersJsonSchema: { type: "object", ...parameters } };
  });
  const body: Json = {
    systemInstruction: system && { parts: [{ text: textOf(system.parts, "\n\n") }] },
    contents: turns.map(({ role, parts }, at) => ({
      role: role === "assistant" ? "model" : role,
      parts: writeParts(parts, partsOf(turns[at - 1]?.parts ?? [], "call")),
    })),
    ...(tools.length > 0 && {
      tools: [{ functionDeclarations }],
      toolConfig: toolChoice && { functionCallingConfig: writeToolChoice(toolChoice) },
    }),
    generationConfig: {
      maxOutputTokens: prompt.maxTokens,
      temperature: prompt.temperature,
      topP: prompt.topP,
      stopSequences: prompt.stop?.length ? prompt.stop : undefined,
      responseMimeType: output && "application/json",
      responseJsonSchema: output?.schema,
    },
    stream: prompt.stream,
  };
  if (prompt.effort) setEffort(body, prompt.effort);
  return body;
}

/** Results come first, in the order of their calls. Older models take no image inside one, so images follow them. */
function writeParts(parts: Part[], calls: Call[]): Json[] {
  const placeOf = ({ id }: Result) => calls.findIndex((call) => call.id === id);
  const results = partsOf(parts, "result").sort((a, b) => placeOf(a) - placeOf(b));
  const responses = results.map((result) => {
    const response = { [result.failed ? "error" : "output"]: textOf(result.content) };
    return { functionResponse: { id: writeId(result.id), name: calls[placeOf(result)]?.name ?? "tool", response } };
  });
  const rest = parts.flatMap((part): Part[] => (part.type === "result" ? partsOf(part.content, "image") : [part]));
  return [...responses, ...rest.map(writePart).filter(isObject)];
}

function writePart(part: Part): Json | undefined {
  if (part.type === "text") return { text: part.text };
  if (part.type === "call") return { functionCall: { id: writeId(part.id), name: part.name, args: argumentsOf(part) } };
  if (part.type !== "image") return undefined;
  const [head, mimeType] = /^data:([^;,]*)[^,]*,/.exec(part.url) ?? [];
  if (head) return { inlineData: { mimeType, data: part.url.slice(head.length) } };
  const [, ending = "jpeg"] = /\.(png|webp|gif)($|\?)/i.exec(part.url) ?? [];
  return { fileData: { mimeType: `image/${ending.toLowerCase()}`, fileUri: part.url } };
}

function writeId(id: string): string | undefined {
  return id.startsWith(MADE_UP) ? undefined : id;
}

function writeToolChoice(choice: NonNullable<Prompt["toolChoice"]>): Json {
  if (typeof choice === "object") return { mode: "ANY", allowedFunctionNames: [choice.name] };
  return { mode: choice === "required" ? "ANY" : choice.toUpperCase() };
}

export function applySettings(body: Json, model: Settings): void {
  const config = objectOf(body.generationConfig);
  body.generationConfig = { ...config, maxOutputTokens: outputLimit(config.maxOutputTokens, model) };
  if (model.reasoning_effort) setEffort(body, model.reasoning_effort);
  for (const field of Object.keys(model.params)) delete objectOf(body.generationConfig)[camelCase(field)];
}

function setEffort(body: Json, effort: string): void {
  const config = objectOf(body.generationConfig);
  const level = effort === "max" ? "HIGH" : effort.toUpperCase();
  const thinkingConfig = effort === "none" ? { thinkingBudget: 0 } : { includeThoughts: true, thinkingLevel: level };
  body.generationConfig = { ...config, thinkingConfig };
}
