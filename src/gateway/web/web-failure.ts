import { messageOf } from "../../support/errors.ts";
import { Refusal } from "../network/egress.ts";

const KINDS = {
  refused: { status: 403, retry: false },
  unknown_host: { status: 502, retry: false },
  certificate: { status: 502, retry: false },
  unreachable: { status: 502, retry: true },
  timeout: { status: 502, retry: true },
  not_recorded: { status: 502, retry: false },
  unreadable: { status: 502, retry: false },
  http_status: { status: 502, retry: false },
};

export type FailureType = keyof typeof KINDS;
export const FAILURE_TYPES = Object.keys(KINDS) as FailureType[];

const PASSING_STATUSES = new Set([408, 425, 429, 500, 502, 503, 504]);
const CERTIFICATE_CODE = /CERT|^UNABLE_TO_|^INVALID_(CA|PURPOSE)$/;

interface StatusDetails {
  status: number;
  retry: boolean;
  retry_after?: string;
}

/** Why a fetch failed, in a form that tells an agent whether to try again. */
export class WebFailure extends Error {
  readonly type: FailureType;
  readonly #details: StatusDetails | undefined;

  constructor(type: FailureType, message: string, details?: StatusDetails) {
    super(message);
    this.type = type;
    this.#details = details;
  }

  static from(error: unknown): WebFailure {
    if (error instanceof WebFailure) return error;
    if (error instanceof Refusal) return new WebFailure("refused", error.message);
    const causes: Error[] = error instanceof AggregateError ? error.errors : [(error as Error).cause ?? error];
    const reasons = causes.map(messageOf).join("; ").replace(/\.$/, "");
    const type = typeOf(causes[0]);
    const what = type === "unreadable" ? "The reply could not be decompressed" : "The host could not be reached";
    return new WebFailure(type, `${what}: ${reasons}.`);
  }

  /** For a tool, which has no status of its own to give. */
  static ofStatus(who: string, status: number, retryAfter: unknown): WebFailure {
    return new WebFailure("http_status", `${who} answered ${status}.`, {
      status,
      retry: PASSING_STATUSES.has(status),
      ...(typeof retryAfter === "string" && { retry_after: retryAfter }),
    });
  }

  get status(): number {
    return KINDS[this.type].status;
  }

  get json(): string {
    const { type, message } = this;
    return JSON.stringify({ error: { type, message, retry: KINDS[type].retry, ...this.#details } });
  }

  /** They tell the gateway's error from one of the server's, and are all that some clients show of a failed CONNECT. */
  get headers(): Record<string, string> {
    const retry = String(KINDS[this.type].retry);
    return { "content-type": "application/json", "matrix-error": this.type, "matrix-retry": retry };
  }
}

function typeOf(cause: NodeJS.ErrnoException | undefined): FailureType {
  const code = String(cause?.code);
  if (code === "ENOTFOUND") return "unknown_host";
  if (/^(Z_|ERR__ERROR_)/.test(code)) return "unreadable";
  if (CERTIFICATE_CODE.test(code)) return "certificate";
  return cause?.name === "TimeoutError" || code === "ETIMEDOUT" ? "timeout" : "unreachable";
}
