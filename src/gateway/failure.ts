import type { RemoteModel } from "../catalog/model.ts";
import { messageOf } from "../errors.ts";
import { numberOf, objectOf, parseJson, stringOf } from "./json.ts";
import { withoutShortKey } from "./providers/secrets.ts";

/**
 * `rejected` and `overflow` are the agent's own doing, and go back to its harness. The rest are the provider's:
 * `denied` would only happen again, and the others are worth a retry.
 */
export type FailureKind = "rejected" | "overflow" | "denied" | "throttled" | "unreachable" | "broken";

/** Why a model call got no whole reply. */
export class Failure extends Error {
  override name = "Failure";
  readonly kind: FailureKind;
  readonly status: number;
  /** The provider's own error, for a harness that speaks the same protocol. */
  body?: string;
  retryAfterMs?: number;

  constructor(kind: FailureKind, status: number, message: string) {
    super(message);
    this.kind = kind;
    this.status = status;
  }

  /** Any other error comes from a request that the gateway cannot handle, such as one nested too deeply. */
  static from(error: unknown): Failure {
    return error instanceof Failure ? error : new Failure("rejected", 400, messageOf(error));
  }

  get isAgents(): boolean {
    return this.kind === "rejected" || this.kind === "overflow";
  }
}

const MAX_MESSAGE_LENGTH = 1000;
const OVERFLOW =
  /context[ _](length|window|size|limit)|prompt is too long|input is too long|maximum (prompt length|number of tokens)|max_model_len/i;
const NO_CREDIT = /insufficient[ _](quota|balance|credit|funds)|credit balance/i;
const WRONG_ENTRY =
  /api[ _-]?key|model_not_found|(invalid|unknown|unsupported|no such|not a valid) model|\bmodel\b[^\n]{0,80}(not found|not exist)|not support (tool|image|vision)|(image|vision)[^\n]{0,40}(not|only) supported|enable-auto-tool-choice|--jinja/i;
const STATUS_OF_TYPE: [RegExp, number][] = [
  [/rate_limit/, 429],
  [/authentication|permission/, 401],
  [/invalid_request|invalid_prompt|request_too_large/, 400],
];

/** Reads an error body, whether it came with an error status or inside a 200 reply. */
export function failureOf(httpStatus: number, text: string, model: RemoteModel): Failure {
  const body = withoutShortKey(text, model);
  const outer = objectOf([parseJson(body)].flat()[0]);
  const inner = outer.error ?? objectOf(outer.response).error ?? outer;
  const error = objectOf(inner);
  const message = (stringOf(inner) || stringOf(error.message) || body).slice(0, MAX_MESSAGE_LENGTH);
  const labels = [error.type, error.code, error.param].map(stringOf).join(" ");
  const code = numberOf(Number(error.code)) ?? 0;
  const implied = code >= 400 && code < 600 ? code : STATUS_OF_TYPE.find(([type]) => type.test(labels))?.[1];
  const status = httpStatus >= 300 ? httpStatus : (implied ?? 502);

  const kind = kindOf(status, `${labels} ${message}`, model);
  const failure = new Failure(kind, kind === "overflow" ? 400 : status, message.trim() || "no reason given");
  if (httpStatus === failure.status && outer.error) failure.body = body;
  return failure;
}

function kindOf(status: number, text: string, model: RemoteModel): FailureKind {
  if (NO_CREDIT.test(text)) return "denied";
  if (status === 429) return "throttled";
  // Groq's answer to a request that the account's tier can never admit, though the model could.
  if (status === 413 && /rate_limit/.test(text)) return "denied";
  if (status < 400 || [401, 402, 403, 404, 405, 407, 410].includes(status)) return "denied";
  if (OVERFLOW.test(text)) return "overflow";
  if (status >= 500 || [408, 409, 425].includes(status)) return "broken";
  const words = new Set(text.toLowerCase().split(/\W+/));
  return WRONG_ENTRY.test(text) || configuredFields(model).some((field) => words.has(field)) ? "denied" : "rejected";
}

/** The request fields that come from the model's entry, or from the gateway, rather than from the harness. */
function configuredFields(model: RemoteModel): string[] {
  return [
    "stream_options",
    ...Object.keys(model.params).map((field) => field.toLowerCase()),
    ...(model.reasoning_effort ? ["reasoning_effort", "effort", "adaptive"] : []),
    ...(model.max_output_tokens ? ["max_tokens", "max_completion_tokens", "max_output_tokens"] : []),
  ];
}
