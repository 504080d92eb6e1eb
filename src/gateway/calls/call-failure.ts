import type { RemoteModel } from "../../catalog/models/model.ts";
import { messageOf } from "../../support/errors.ts";
import { numberOf, objectOf, parseJson, stringOf } from "../../support/json.ts";
import { withoutPrivateTexts } from "../providers/secrets.ts";

/**
 * `rejected` and `overflow` refuse one request, and `denied` would refuse any. A `truncated` one was answered
 * without being read whole. The others may pass, and are worth a retry.
 */
export type FailureKind = "rejected" | "overflow" | "denied" | "truncated" | "throttled" | "unreachable" | "broken";

/** Whose doing a failed call is. The agent's and the harness's go back to the harness, which may find a way round. */
export type Culprit = "agent" | "harness" | "runner" | "provider";

/** Why a model call got no whole reply. */
export class CallFailure extends Error {
  override name = "CallFailure";
  readonly kind: FailureKind;
  readonly status: number;
  readonly culprit: Culprit;
  /** The provider's own status, if it answered with this error, so that another request might fare otherwise. */
  readonly answeredWith?: number;
  /** The provider's own error, for a harness that speaks the same protocol. */
  readonly body?: string;
  readonly retryAfterMs?: number;

  /** What the gateway itself rejects, as for a spent budget, is the agent's doing. */
  constructor(kind: FailureKind, status: number, message: string, culprit?: Culprit) {
    super(message);
    this.kind = kind;
    this.status = status;
    this.culprit = culprit ?? (this.isRejection ? "agent" : "provider");
  }

  /** Any other error comes from a request that the gateway cannot handle. */
  static from(error: unknown): CallFailure {
    return error instanceof CallFailure ? error : new CallFailure("rejected", 400, messageOf(error), "harness");
  }

  get isRejection(): boolean {
    return this.kind === "rejected" || this.kind === "overflow";
  }

  /** A copy, with what has been learnt since. */
  with(facts: Partial<Pick<CallFailure, "kind" | "culprit" | "answeredWith" | "body" | "retryAfterMs">>): CallFailure {
    const known = Object.entries(facts).filter(([, value]) => value !== undefined);
    return Object.assign(new CallFailure(this.kind, this.status, this.message), this, Object.fromEntries(known));
  }
}

export function isRejection(error: unknown): error is CallFailure & { isRejection: true } {
  return error instanceof CallFailure && error.isRejection;
}

const MAX_MESSAGE_LENGTH = 1000;
// These words only save a retry or an experiment. None of them is enough to blame the agent.
const OVERFLOW =
  /context[ _](length|window|size|limit)|prompt is too long|input is too long|maximum (prompt length|number of tokens)|max_model_len|range of input length/i;
/** The clients of each protocol know to compact by these. */
const KNOWN_OVERFLOW = /context_length_exceeded|maximum context length|context size|prompt is too long/;
const STOPPED_ACCOUNT =
  /insufficient[ _](quota|balance|credit|funds)|credit balance|credits are depleted|API usage limits|spend_limit|arrearage|API key not valid|API_KEY_INVALID|"quotaId":"[^"]*PerDay/i;
/** DashScope gives OpenAI's code for an empty account when a minute's tokens are used up. */
const MINUTE_QUOTA = /insufficient_quota.*(aliyun|alibabacloud|allocated quota)/is;
const MINUTE_QUOTA_WAIT_MS = 15_000;
const STATUS_OF_TYPE: [RegExp, number][] = [
  [/rate_limit/, 429],
  [/authentication|permission/, 401],
  [/invalid_request|invalid_prompt|request_too_large/, 400],
];

/** Reads an error body, whether it came with an error status or inside a 200 reply. */
export function failureOf(httpStatus: number, text: string, model: RemoteModel): CallFailure {
  const body = withoutPrivateTexts(text, model);
  const outer = objectOf([parseJson(body)].flat()[0]);
  const inner = outer.error ?? objectOf(outer.response).error ?? outer;
  const error = objectOf(inner);
  // OpenRouter says only that the provider behind it failed, and quotes that one apart.
  const quoted = [stringOf(error.message), stringOf(objectOf(error.metadata).raw)].filter(Boolean).join(": ");
  const message = (stringOf(inner) || quoted || body).slice(0, MAX_MESSAGE_LENGTH);
  const labels = [error.type, error.code, error.param].map(stringOf).join(" ");
  const code = numberOf(Number(error.code)) ?? 0;
  const implied = code >= 400 && code < 600 ? code : STATUS_OF_TYPE.find(([type]) => type.test(labels))?.[1];
  const status = httpStatus >= 300 ? httpStatus : (implied ?? 502);

  const details = JSON.stringify(error.details ?? "");
  const said = `${labels} ${message} ${details}`;
  const isMinuteQuota = status === 429 && MINUTE_QUOTA.test(`${said} ${model.base_url}`);
  const kind = isMinuteQuota ? "throttled" : kindOf(status, said);
  // Gemini gives no Retry-After.
  const [, seconds] = /"retryDelay":"([\d.]+)s"/.exec(details) ?? [];
  const isUnderstood = kind !== "overflow" || KNOWN_OVERFLOW.test(body);
  const failure = new CallFailure(kind, kind === "overflow" ? 400 : status, message.trim() || "no reason given");
  return failure.with({
    // Groq refuses the reply itself if its tool call is malformed. Asking again would be a second draw.
    culprit: error.code === "tool_use_failed" && failure.isRejection ? "agent" : "provider",
    answeredWith: status,
    body: httpStatus === failure.status && outer.error && isUnderstood ? body : undefined,
    retryAfterMs: seconds ? Number(seconds) * 1000 : isMinuteQuota ? MINUTE_QUOTA_WAIT_MS : undefined,
  });
}

function kindOf(status: number, text: string): FailureKind {
  if (STOPPED_ACCOUNT.test(text)) return "denied";
  if (status === 429) return "throttled";
  // Groq's answer to a request that the account's tier can never admit, though the model could.
  if (status === 413 && /rate_limit/.test(text)) return "denied";
  if (status < 400 || [401, 402, 403, 404, 405, 407, 410].includes(status)) return "denied";
  if (OVERFLOW.test(text)) return "overflow";
  return status >= 500 || [408, 409, 425].includes(status) ? "broken" : "rejected";
}
