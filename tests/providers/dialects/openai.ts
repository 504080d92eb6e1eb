/** What OpenAI's two protocols have in common. */
import { type Json, objectOf, objectsOf, stringOf, stringsOf } from "../../../src/support/json.ts";
import { type Dialect, firstError, type HttpError, type Rule, strangers } from "../dialect.ts";

export function openAiError(
  message: string,
  param: string | null,
  code: string | null = null,
  status = 400,
): HttpError {
  return { status, body: { error: { message, type: "invalid_request_error", param, code } } };
}

export function unknownParameter(value: unknown, known: readonly string[], path = ""): HttpError | undefined {
  return firstError(strangers(value, known), (key) =>
    openAiError(`Unknown parameter: '${path}${key}'.`, path + key, "unknown_parameter"),
  );
}

export function unsupportedParameter(name: string, advice = ""): HttpError {
  const message = `Unsupported parameter: '${name}' is not supported with this model.${advice}`;
  return openAiError(message, name, "unsupported_parameter");
}

export function unsupportedEffort(effort: unknown, param: string, supported: string[]): HttpError | false {
  const message = `Unsupported value: '${param}' does not support '${effort}' with this model. Supported values are: ${supported.map((value) => `'${value}'`).join(", ")}.`;
  return (
    effort !== undefined && !supported.includes(stringOf(effort)) && openAiError(message, param, "unsupported_value")
  );
}

export function longId(id: unknown, param: string): HttpError | false {
  const { length } = stringOf(id);
  const message = `Invalid '${param}': string too long. Expected a string with maximum length 64, but got a string with length ${length} instead.`;
  return length > 64 && openAiError(message, param, "string_above_max_length");
}

/** `functionsOf` gives each function of a request with its path. */
export function functionRules(functionsOf: (body: Json) => [string, Json][]): Rule[] {
  return [
    {
      name: "tool-name",
      source: "openai, FunctionDefinition.name",
      check: ({ body }) =>
        firstError(functionsOf(body), ([path, { name }]) => {
          const message = `Invalid '${path}.name': string does not match pattern. Expected a string that matches the pattern '^[a-zA-Z0-9_-]{1,64}$'.`;
          return !/^[\w-]{1,64}$/.test(stringOf(name)) && openAiError(message, `${path}.name`, "invalid_value");
        }),
    },
    {
      name: "strict-schema",
      source: "pydantic_ai/profiles/openai.py, OpenAIJsonSchemaTransformer",
      check: ({ body }) =>
        firstError(functionsOf(body), ([path, { name, strict, parameters }]) => {
          const message = `Invalid schema for function '${name}': with 'strict', every object must require all its properties and have 'additionalProperties' set to false.`;
          const error = openAiError(message, `${path}.parameters`, "invalid_function_parameters");
          return strict === true && !isClosed(objectOf(parameters)) && error;
        }),
    },
  ];
}

function isClosed(schema: Json): boolean {
  const properties = objectOf(schema.properties);
  const inner = objectsOf([...Object.values(properties), schema.items, ...objectsOf(schema.anyOf)]);
  const required = stringsOf(schema.required);
  const isOpen = schema.additionalProperties !== false || strangers(properties, required).length > 0;
  return !(stringsOf(schema.type).includes("object") && isOpen) && inner.every(isClosed);
}

export const OPENAI_FAILURES: Dialect["failures"] = {
  "bad-key": {
    source: "litellm/litellm_core_utils/exception_mapping_utils.py",
    error: () => openAiError("Incorrect API key provided.", null, "invalid_api_key", 401),
  },
  "account-stopped": {
    source: "ChatGPTNextWeb/NextChat#3664",
    error: () => {
      const message =
        "You exceeded your current quota, please check your plan and billing details. For more information on this error, read the docs: https://platform.openai.com/docs/guides/error-codes/api-errors.";
      return {
        status: 429,
        body: { error: { message, type: "insufficient_quota", param: null, code: "insufficient_quota" } },
      };
    },
  },
  throttled: {
    source: "openai, RateLimitError and the retry headers in client.ts",
    error: ({ model }) => {
      const message = `Rate limit reached for ${model} on tokens per min (TPM). Please try again in 200ms.`;
      const error = { message, type: "tokens", param: null, code: "rate_limit_exceeded" };
      return { status: 429, headers: { "retry-after": "1", "retry-after-ms": "200" }, body: { error } };
    },
  },
};
