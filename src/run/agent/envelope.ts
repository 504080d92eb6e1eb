import * as z from "zod";
import { asText, valueAt } from "../../catalog/harnesses/agent/mapping.ts";
import { isObject, parseJson } from "../../support/json.ts";

const STATUSES = ["completed", "timeout", "error", "aborted"] as const;
const ENVELOPE_KEYS = ["schema_version", "status", "output", "trajectory", "cost", "error"];

const reportedStep = z.object({
  type: z.enum(["tool_call", "tool_result", "response", "note"]),
  tool: z.string().nullish(),
  args: z.unknown().optional(),
  result: z.unknown().optional(),
  content: z.unknown().optional(),
  error: z.unknown().optional(),
  duration_ms: z
    .number()
    .nonnegative()
    .max(2 ** 31)
    .catch(0),
});

type ReportedStep = z.output<typeof reportedStep>;

/** What an agent gave back, in the terms of AgentEval Forge's envelope. */
export interface Reply {
  status: (typeof STATUSES)[number];
  final: string;
  /** As JSON. Empty if there is none. */
  structured: string;
  error: string;
  steps: ReportedStep[];
  /** Why no answer can be taken from it. */
  problem?: string;
}

const NOTHING: Reply = { status: "completed", final: "", structured: "", error: "", steps: [] };

/** An envelope, or any other text or JSON, which is itself the answer. `path` says where in the JSON the answer is. */
export function readReply(text: string, path?: string): Reply {
  const whole = parseJson(text.trim());
  // Libraries print to stdout too, so JSON that starts a line and ends the text is a candidate.
  const last = whole ?? parseJson(text.slice(text.lastIndexOf("\n{") + 1));
  const found = path !== undefined || isMarkedEnvelope(last) ? last : whole;
  const plain = { ...NOTHING, final: typeof found === "string" ? found : found === null ? "" : text.trimEnd() };
  const reply = isEnvelope(found) ? readEnvelope(found) : plain;
  if (path === undefined) return reply;

  const value = valueAt(found, path);
  const holds = isObject(found)
    ? `has only ${Object.keys(found).slice(0, 20).join(", ")}`
    : `is: ${text.slice(0, 200)}`;
  const problem =
    value === undefined ? `its result has nothing at the \`output\` path "${path}". It ${holds}` : undefined;
  return { ...reply, final: asText(value ?? ""), structured: "", problem };
}

function isMarkedEnvelope(data: unknown): boolean {
  const hasOutput = ["output.final", "output.structured"].some((path) => valueAt(data, path) !== undefined);
  return hasOutput || asText(valueAt(data, "schema_version")).startsWith("evalforge.");
}

/** Answers such as `{"status": "shipped"}` and `{"cost": 12}` are not envelopes. */
function isEnvelope(data: unknown): data is Record<string, unknown> {
  if (!isObject(data)) return false;
  if (isMarkedEnvelope(data)) return true;
  const keys = Object.keys(data);
  const hasKnownStatus = data.status === undefined || STATUSES.some((known) => known === data.status);
  return hasKnownStatus && keys.every((key) => ENVELOPE_KEYS.includes(key)) && keys.join() !== "cost";
}

function readEnvelope({ status, output, trajectory, error }: Record<string, unknown>): Reply {
  const isWhole = isObject(output) && Object.keys(output).length > 0 && !("final" in output || "structured" in output);
  const { final, structured } = isObject(output) && !isWhole ? output : { final: output, structured: null };
  const steps = isObject(trajectory) ? trajectory.steps : trajectory;
  const given = status ?? (error && !output ? "error" : "completed");
  const known = STATUSES.find((known) => known === given);
  return {
    status: known ?? "completed",
    final: asText(final ?? ""),
    structured: asText(structured ?? ""),
    error: asText(error ?? ""),
    steps: (Array.isArray(steps) ? steps : []).flatMap((step) => reportedStep.safeParse(step).data ?? []),
    problem: known ? undefined : `its status is ${JSON.stringify(given)}, not one of ${STATUSES.join(", ")}`,
  };
}
