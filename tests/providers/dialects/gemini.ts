/** Gemini's own protocol, on the Gemini API. */
import { type Json, objectOf, objectsOf, stringOf } from "../../../src/support/json.ts";
import { type Conversation, type Turn, turn } from "../conversation.ts";
import {
  type Answer,
  type Dialect,
  firstError,
  type Incoming,
  isSet,
  type Request,
  type Rule,
  type Written,
} from "../dialect.ts";
import { pieces, randomText } from "../wire.ts";
import { readPayload } from "./gemini-payload.ts";
import {
  badPayload,
  FUNCTION_NAME,
  GEMINI_MODEL,
  GEMINI_WINDOW,
  GOOGLE_FAILURES,
  invalidArgument,
  signatureRules,
  standardBase64,
  thoughtSignature,
  UNEQUAL_RESPONSES,
} from "./google.ts";

/** The client of @google/genai asks for `v1` unless it is told otherwise. */
const PATH = /^\/v1(?:beta)?\/models\/([^/:]+):(generateContent|streamGenerateContent)$/;

const payloadOf = (body: Json) => readPayload(body).payload;
const contentsOf = (body: Json) => objectsOf(payloadOf(body).contents);
const configOf = (body: Json) => objectOf(payloadOf(body).generationConfig);
const declarationsOf = (body: Json) =>
  objectsOf(payloadOf(body).tools).flatMap((tool) => objectsOf(tool.functionDeclarations));
/** The values of one field in the parts of a content. */
const inParts = (content: Json | undefined, field: string) =>
  objectsOf(objectsOf(content?.parts).map((part) => part[field]));

function lacksItems(schema: Json): boolean {
  const inner = objectsOf([schema.items, ...objectsOf(schema.anyOf), ...Object.values(objectOf(schema.properties))]);
  return (schema.type === "array" && !isSet(schema.items)) || inner.some(lacksItems);
}

const RULES: Rule[] = [
  {
    name: "unknown-field",
    source: "@google/genai, Schema and Part; openswarm-ai/openswarm#24; zed-industries/zed#44875; gera2ld/ai.nvim#13",
    check: ({ body }) => badPayload(readPayload(body).faults),
  },
  {
    name: "penalties",
    source: "pydantic_ai/profiles/google.py, google_supports_penalties",
    check: ({ body }) =>
      Boolean(configOf(body).presencePenalty || configOf(body).frequencyPenalty) &&
      invalidArgument("Penalty is not enabled for this model"),
  },
  FUNCTION_NAME,
  {
    name: "two-schemas",
    source: "@google/genai, FunctionDeclaration.parametersJsonSchema",
    check: ({ body }) =>
      declarationsOf(body).some((each) => isSet(each.parameters) && isSet(each.parametersJsonSchema)) &&
      invalidArgument("parameters_json_schema must not be set when parameters is set."),
  },
  {
    name: "array-items",
    source: "litellm/llms/vertex_ai/common_utils.py",
    check: ({ body }) =>
      firstError(
        declarationsOf(body),
        ({ parameters }, index) =>
          lacksItems(objectOf(parameters)) &&
          invalidArgument(
            `* GenerateContentRequest.tools[0].function_declarations[${index}].parameters: items: missing field.\n`,
          ),
      ),
  },
  {
    name: "role",
    source: "@google/genai, Content.role",
    check: ({ body }) =>
      contentsOf(body).some(({ role = "user" }) => role !== "user" && role !== "model") &&
      invalidArgument("Please use a valid role: user, model."),
  },
  {
    name: "response-name",
    source: "router-for-me/CLIProxyAPI#1903",
    check: ({ body }) =>
      firstError(
        contentsOf(body),
        (content, index) =>
          inParts(content, "functionResponse").some(({ name }) => !name) &&
          invalidArgument(
            `* GenerateContentRequest.contents[${index}].parts[0].function_response.name: Name cannot be empty.\n`,
          ),
      ),
  },
  {
    name: "call-place",
    source: "litellm/responses/mcp/litellm_proxy_mcp_handler.py",
    check: ({ body }) =>
      contentsOf(body).some(
        (content, index, all) =>
          inParts(content, "functionCall").length > 0 && (index === 0 || all[index - 1]?.role === "model"),
      ) &&
      invalidArgument(
        "Please ensure that function call turn comes immediately after a user turn or after a function response turn.",
      ),
  },
  {
    name: "unanswered-call",
    source: "microsoft/vscode#299295; google-gemini/gemini-cli#3814",
    check: ({ body }) =>
      contentsOf(body).some((content, index, all) => {
        const { length } = inParts(content, "functionCall");
        return length > 0 && inParts(all[index + 1], "functionResponse").length !== length;
      }) && invalidArgument(UNEQUAL_RESPONSES),
  },
  {
    name: "stray-result",
    source: "litellm/llms/vertex_ai/gemini/transformation.py",
    check: ({ body }) =>
      contentsOf(body).some(
        (content, index, all) =>
          inParts(content, "functionResponse").length > 0 && inParts(all[index - 1], "functionCall").length === 0,
      ) && invalidArgument("Please ensure that function response turn comes immediately after a function call turn."),
  },
  ...signatureRules(({ body }) => {
    const contents = contentsOf(body);
    const last = contents.findLastIndex(
      (each) => each.role !== "model" && inParts(each, "functionResponse").length === 0,
    );
    return systemTurns(body).length + contents.slice(0, last + 1).flatMap(readContent).length - 1;
  }),
];

function read({ body }: Incoming): Conversation {
  const tools = declarationsOf(body).map(({ name, description, parameters, parametersJsonSchema }) => ({
    name: stringOf(name),
    description: stringOf(description),
    parameters: objectOf(parametersJsonSchema ?? parameters),
  }));
  return { tools, turns: [...systemTurns(body), ...contentsOf(body).flatMap(readContent)] };
}

function systemTurns(body: Json): Turn[] {
  return readContent(objectOf(payloadOf(body).systemInstruction)).map((each) => ({ ...each, role: "system" }));
}

/** A content's results, and then the rest of it. */
function readContent(content: Json): Turn[] {
  const results = inParts(content, "functionResponse").map((result) => {
    const values = Object.values(objectOf(result.response));
    const text = values.map((value) => (typeof value === "string" ? value : JSON.stringify(value))).join("\n");
    return turn("tool", { text, images: inParts(result, "inlineData").length, callId: stringOf(result.id) });
  });
  const parts = objectsOf(content.parts).filter((part) => !part.functionResponse);
  if (parts.length === 0) return results;
  const firstCall = parts.find((part) => part.functionCall);
  const signatures = (firstCall ? [firstCall] : parts).map((part) => standardBase64(part.thoughtSignature));
  const rest = turn(content.role === "model" ? "assistant" : "user", {
    text: parts.map(({ text, thought }) => (thought ? "" : stringOf(text))).join(""),
    images: inParts(content, "inlineData").length,
    calls: inParts(content, "functionCall").map(({ id, name, args }) => ({
      id: stringOf(id),
      name: stringOf(name),
      arguments: objectOf(args),
    })),
    carried: signatures.filter((signature) => typeof signature === "string"),
  });
  return [...results, rest];
}

/**
 * The first call is signed, or else the last part, which in a stream is an empty one. Every chunk has the counts so far.
 * Shapes: vercel/ai, google-tool-call-gemini3.chunks.txt and google-reasoning-gemini3.chunks.txt.
 */
function write({ url, body }: Request, { reasoning, text, calls, usage }: Answer): Written {
  const signature = thoughtSignature(reasoning);
  const signed = (isSigned: boolean) => (isSigned ? { thoughtSignature: signature } : {});
  const thoughts =
    reasoning && objectOf(configOf(body).thinkingConfig).includeThoughts ? [{ text: reasoning, thought: true }] : [];
  const callParts = calls.map(({ id, name, arguments: args }, position) => ({
    functionCall: { name, args, id },
    ...signed(position === 0),
  }));
  const responseId = randomText(23);
  const chunk = (parts: Json[], share: number) => {
    const written = Math.ceil((usage.output - usage.reasoning) * share);
    return {
      candidates: [{ content: { parts, role: "model" }, finishReason: share === 1 ? "STOP" : undefined, index: 0 }],
      usageMetadata: {
        promptTokenCount: usage.input,
        candidatesTokenCount: written,
        totalTokenCount: usage.input + written + usage.reasoning,
        cachedContentTokenCount: usage.cached || undefined,
        promptTokensDetails: [{ modality: "TEXT", tokenCount: usage.input }],
        thoughtsTokenCount: usage.reasoning || undefined,
      },
      modelVersion: GEMINI_MODEL,
      responseId,
    };
  };
  const wanted = { thoughtSignature: signature };
  if (url.pathname.endsWith(":generateContent")) {
    const said = text || calls.length === 0 ? [{ text, ...signed(calls.length === 0) }] : [];
    return { wanted, body: JSON.stringify(chunk([...thoughts, ...said, ...callParts], 1)) };
  }
  const parts = [
    ...thoughts,
    ...pieces(text).map((piece) => ({ text: piece })),
    ...callParts,
    { text: "", ...signed(calls.length === 0) },
  ];
  const chunks = parts.map((part, index) => chunk([part], (index + 1) / parts.length));
  const isSse = url.searchParams.get("alt") === "sse";
  return {
    wanted,
    body: isSse ? chunks.map((each) => `data: ${JSON.stringify(each)}\r\n\r\n`) : JSON.stringify(chunks),
  };
}

export const GEMINI: Dialect = {
  entry: { api: "gemini", path: "/v1beta", model: GEMINI_MODEL, api_key_env: "GEMINI_API_KEY" },
  contextWindow: GEMINI_WINDOW,
  modelOf: ({ url }) => PATH.exec(url.pathname)?.[1],
  keyOf: ({ url, headers }) => headers["x-goog-api-key"] ?? url.searchParams.get("key"),
  read,
  rules: RULES,
  failures: GOOGLE_FAILURES,
  // pydantic/pydantic-ai, cassette test_google_deferred_capability_announcement_live
  callId: () => randomText(8),
  write,
};
