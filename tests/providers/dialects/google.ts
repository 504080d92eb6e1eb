/** What all ways to Gemini 3 have in common: its signatures, and Google's errors. */
import type { Json } from "../../../src/support/json.ts";
import type { Turn } from "../conversation.ts";
import { type Dialect, firstError, type HttpError, type Request, type Rule } from "../dialect.ts";
import { seal, unseal } from "../wire.ts";

export const GEMINI_MODEL = "gemini-3.6-flash";
export const GEMINI_WINDOW = 1_048_576;

const PREFIX = "EpEgCo4g";
const SIGNATURES = "https://ai.google.dev/gemini-api/docs/thought-signatures";

/** It passes the check, and gives the model no reasoning: pydantic_ai/models/google.py. */
const DUMMY = "skip_thought_signature_validator";

export function thoughtSignature(reasoning: string): string {
  return seal(PREFIX, { reasoning });
}

/** Bytes may be sent in either base64 alphabet. */
export function standardBase64(signature: unknown): unknown {
  return typeof signature === "string" ? signature.replaceAll("-", "+").replaceAll("_", "/") : signature;
}

export function googleError(status: number, name: string, message: string, details?: Json[]): HttpError {
  return { status, body: { error: { code: status, message, status: name, details } } };
}

export const invalidArgument = (message: string) => googleError(400, "INVALID_ARGUMENT", message);

/** All the faults of a request come in one error. */
export function badPayload(descriptions: string[]): HttpError | false {
  const details = [
    {
      "@type": "type.googleapis.com/google.rpc.BadRequest",
      fieldViolations: descriptions.map((description) => ({ description })),
    },
  ];
  return descriptions.length > 0 && googleError(400, "INVALID_ARGUMENT", descriptions.join("\n"), details);
}

export function unknownName(name: string, path = ""): string {
  return `Invalid JSON payload received. Unknown name "${name}"${path && ` at '${path}'`}: Cannot find field.`;
}

/**
 * An assistant turn with calls must carry the signature of its first call, and no other. Only the turns since the user
 * last spoke are checked. Text that comes with results does not count as speaking, which `spoke` can tell.
 */
export function signatureRules(spoke: (request: Request) => number = lastUserTurn): Rule[] {
  const current = (request: Request) => request.turns.slice(spoke(request) + 1).filter(({ calls }) => calls.length > 0);
  const isDummy = (signature: string) => [standardBase64(DUMMY), btoa(DUMMY)].includes(signature);
  return [
    {
      name: "missing-signature",
      source: `${SIGNATURES}; karthink/gptel#1146`,
      check: (request) =>
        firstError(current(request), (turn) => {
          const message = `Function call is missing a thought_signature in functionCall parts. This is required for tools to work correctly, and missing thought_signature may lead to degraded model performance. Additional data, function call \`default_api:${turn.calls[0]?.name}\` , position ${positionOf(turn, request.turns)}. Please refer to ${SIGNATURES} for more details.`;
          return !turn.carried.some(Boolean) && invalidArgument(message);
        }),
    },
    {
      name: "corrupted-signature",
      source: "google-gemini/gemini-cli#13467",
      check: (request) =>
        current(request)
          .flatMap(({ carried }) => carried)
          .some((signature) => !isDummy(signature) && !unseal(PREFIX, signature)) &&
        invalidArgument("Corrupted thought signature."),
    },
  ];
}

function lastUserTurn({ turns }: Request): number {
  return turns.findLastIndex(({ role }) => role === "user");
}

function positionOf(turn: Turn, turns: Turn[]): number {
  return turns.filter(({ role }) => role !== "system").indexOf(turn) + 1;
}

export const FUNCTION_NAME: Rule = {
  name: "tool-name",
  source: "@google/genai, FunctionDeclaration.name; lbjlaq/Antigravity-Manager#1440",
  check: ({ tools }) =>
    firstError(tools, ({ name }, index) => {
      const message = `* GenerateContentRequest.tools[0].function_declarations[${index}].name: Invalid function name. Must start with a letter or an underscore. Must be alphameric (a-z, A-Z, 0-9), underscores (_), dots (.), colons (:), or dashes (-), with a maximum length of 128.\n`;
      return !/^[a-z_][\w.:-]{0,127}$/i.test(name) && invalidArgument(message);
    }),
};

export const UNEQUAL_RESPONSES =
  "Please ensure that the number of function response parts is equal to the number of function call parts of the function call turn.";

export const GOOGLE_FAILURES: Dialect["failures"] = {
  "bad-key": {
    source: "litellm/litellm_core_utils/exception_mapping_utils.py",
    error: () => invalidArgument("API key not valid. Please pass a valid API key."),
  },
  "unknown-model": {
    source: "pydantic/pydantic-ai, cassette test_model_name_suggestion[google]",
    error: ({ model }) =>
      googleError(
        404,
        "NOT_FOUND",
        `models/${model} is not found for API version v1beta, or is not supported for generateContent. Call ModelService.ListModels to see the list of available models and their supported methods.`,
      ),
  },
  "account-stopped": {
    source: "https://www.developersdigest.tech/errors/api/gemini-api/402-resource-exhausted",
    error: () => googleError(402, "RESOURCE_EXHAUSTED", "Your prepayment credits are depleted."),
  },
  "spend-limit": {
    source: "https://discuss.ai.google.dev/t/gemini-api-errors-with-exhausted-resources/169216",
    error: () => googleError(429, "RESOURCE_EXHAUSTED", "Your prepayment credits are depleted."),
  },
  throttled: {
    source: "vercel/ai, google-429-retry-info.json; agent0ai/agent-zero#403",
    error: () =>
      googleError(
        429,
        "RESOURCE_EXHAUSTED",
        "You exceeded your current quota, please check your plan and billing details. For more information on this error, head to: https://ai.google.dev/gemini-api/docs/rate-limits.",
        [
          {
            "@type": "type.googleapis.com/google.rpc.QuotaFailure",
            violations: [{ quotaId: "GenerateRequestsPerMinutePerProjectPerModel" }],
          },
          { "@type": "type.googleapis.com/google.rpc.RetryInfo", retryDelay: "1.4s" },
        ],
      ),
  },
  overflow: {
    source: "google-gemini/gemini-cli#15184",
    error: ({ contextWindow }) =>
      invalidArgument(`The input token count exceeds the maximum number of tokens allowed ${contextWindow}.`),
  },
};

/** The rules, with each error in the envelope of the endpoint that passes it on. */
export function wrapRules(rules: Rule[], wrap: (error: HttpError) => HttpError): Rule[] {
  return rules.map((rule) => ({
    ...rule,
    check: (request) => {
      const error = rule.check(request);
      return error && wrap(error);
    },
  }));
}
