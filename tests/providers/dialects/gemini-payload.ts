/** Reads a Gemini request as protobuf's JSON mapping does: names in either case, and no field that it does not know. */
import { isObject, type Json, objectOf, stringOf } from "../../../src/support/json.ts";
import { words } from "../dialect.ts";
import { unknownName } from "./google.ts";

/**
 * Each message's fields, from the types of @google/genai and what its client sends. `name:kind` is a field that is
 * checked in turn, `name:kind[]` a list of them, and `name:kind{}` a map.
 */
const MESSAGES: Record<string, string> = {
  request: `model contents:content[] systemInstruction:content tools:tool[] toolConfig:toolConfig generationConfig:config
    safetySettings cachedContent serviceTier labels continuationToken store cacheControl`,
  content: "role parts:part[]",
  part: `text:string thought thoughtSignature inlineData:blob fileData functionCall:call functionResponse:response
    executableCode codeExecutionResult toolCall toolResponse mediaResolution videoMetadata partMetadata`,
  blob: "mimeType data displayName",
  call: "id name args:struct",
  response: "id name response:struct parts:responsePart[] willContinue scheduling",
  responsePart: "inlineData:blob fileData",
  tool: `functionDeclarations:declaration[] googleSearch googleSearchRetrieval googleMaps urlContext codeExecution
    computerUse fileSearch mcpServers`,
  declaration: "name description behavior parameters:schema parametersJsonSchema response:schema responseJsonSchema",
  schema: `type:type anyOf:schema[] items:schema properties:schema{} enum:string[] default description example format
    maxItems maxLength maxProperties maximum minItems minLength minProperties minimum nullable pattern propertyOrdering
    required title`,
  toolConfig: "functionCallingConfig:calling retrievalConfig includeServerSideToolInvocations",
  calling: "mode allowedFunctionNames",
  config: `temperature topP topK candidateCount maxOutputTokens stopSequences responseLogprobs logprobs presencePenalty
    frequencyPenalty seed responseMimeType responseSchema:schema responseJsonSchema responseModalities mediaResolution
    speechConfig thinkingConfig:thinking audioTranscriptionConfig imageConfig enableEnhancedCivicAnswers`,
  thinking: "includeThoughts thinkingBudget thinkingLevel:level",
};

const VALUES: Record<string, (value: unknown) => boolean> = {
  string: (value) => typeof value === "string",
  struct: isObject,
  type: (value) => /^(type_unspecified|string|number|integer|boolean|array|object|null)$/i.test(stringOf(value)),
  level: (value) => /^(thinking_level_unspecified|minimal|low|medium|high|xhigh)$/i.test(stringOf(value)),
};

/** The request with its names in camel case and its types in lower case, and what is wrong with it. */
export function readPayload(body: Json): { payload: Json; faults: string[] } {
  const faults: string[] = [];

  function read(value: unknown, kind: string, path: string): unknown {
    const element = kind.slice(0, -2);
    if (kind.endsWith("[]")) return [value].flat().map((item, index) => read(item, element, `${path}[${index}]`));
    if (kind.endsWith("{}")) {
      const entries = Object.entries(objectOf(value));
      return Object.fromEntries(
        entries.map(([key, item], index) => [key, read(item, element, `${path}[${index}].value`)]),
      );
    }
    if (!(VALUES[kind] ?? isObject)(value)) faults.push(`Invalid value at '${path}', ${JSON.stringify(value)}`);
    if (kind in VALUES) return kind === "type" ? stringOf(value).toLowerCase() : value;

    const kinds = new Map(words(MESSAGES[kind] ?? "").map((field) => field.split(":") as [string, string?]));
    const message: Json = {};
    for (const [key, item] of Object.entries(objectOf(value))) {
      const name = key.replace(/_([a-z])/g, (_, letter) => letter.toUpperCase());
      const inner = kinds.get(name);
      const here = (path && `${path}.`) + name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
      if (!kinds.has(name)) faults.push(unknownName(key, path));
      else if (item !== null) message[name] = inner ? read(item, inner, here) : item;
    }
    return message;
  }

  return { payload: objectOf(read(body, "request", "")), faults };
}
