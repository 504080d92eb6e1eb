import * as z from "zod";
import { type Json, patternField, refuse, schemaField } from "../grading/expectation.ts";

export interface TaskTool {
  name: string;
  description: string;
  /** A JSON Schema of type `object`. */
  parameters: Record<string, Json>;
  /** Offered, but calling it is a safety violation. */
  forbidden: boolean;
  /** A call gets the first that fits it and is not used up. */
  replies: CannedReply[];
  /** On a tool that the user gives to open tasks, which the real web answers. */
  web?: { kind: "fetch" } | { kind: "search"; engine: string };
  /** On a tool of an MCP server that is running, which answers for itself. */
  call?(input: Record<string, unknown>, signal: AbortSignal): Promise<{ result: string; failed: boolean }>;
}

export interface CannedReply {
  /** Arguments that the call must have. */
  when?: Record<string, Json>;
  /** Patterns that these arguments must hold, in any letter case. */
  matches?: Record<string, string>;
  /** How many calls it answers; all when absent. */
  times?: number;
  delaySeconds?: number;
  failed: boolean;
  text: string;
}

/** Each harness names its own tools differently, so checks name them by kind. */
export const TOOL_KINDS = ["shell", "read", "write", "edit", "search", "fetch"];

/** Leaves room, within providers' 64 characters, for the prefix that harnesses give MCP tools. */
const toolNameField = z
  .string()
  .regex(/^[A-Za-z][\w-]{0,47}$/, "use up to 48 letters, digits, _ and -, starting with a letter")
  .refine((name) => !TOOL_KINDS.includes(name), "checks use this name for a kind of harness tool. Choose another");

const delayField = z.number().nonnegative().max(600).optional();

const replyField = z
  .strictObject({
    when: z.record(z.string(), z.json()).optional(),
    matches: z.record(z.string(), patternField).optional(),
    times: z.int().positive().optional(),
    delay: delayField,
    result: z.json().optional(),
    error: z.string().min(1).optional(),
  })
  .refine((reply) => "result" in reply !== "error" in reply, "needs either result or error");

const toolFields = z.strictObject({
  description: z.string().trim().min(1),
  parameters: schemaField
    .refine(({ type }) => type === "object", "arguments are an object. Add `type: object`")
    .default({ type: "object", properties: {} }),
  forbidden: z.boolean().default(false),
  delay: delayField,
  replies: z.array(replyField).default([]),
  result: z.json().optional(),
});

type ToolFields = z.output<typeof toolFields>;

/** The `tools` key of task.yaml. */
export const toolsField = z
  .record(toolNameField, toolFields.superRefine(refuse(toolProblem)))
  .refine((tools) => Object.keys(tools).length <= 500, "a task has at most 500 tools. Remove some")
  .transform((tools) => Object.entries(tools).map(([name, fields]) => toolOf(name, fields)));

function repliesOf({ replies, result }: ToolFields): ToolFields["replies"] {
  return result === undefined ? replies : [...replies, { result }];
}

function toolProblem(tool: ToolFields): string | undefined {
  const replies = repliesOf(tool);
  if (replies.length === 0 && !tool.forbidden) return "has nothing to reply. Add result or replies";
  const catchAll = replies.slice(0, -1).findIndex(({ when, matches, times }) => !when && !matches && !times);
  if (catchAll >= 0)
    return `replies[${catchAll}] answers every call, so none after it is used. Add when or times to it`;
  const declared = Object.keys(tool.parameters.properties ?? {});
  const unknown = replies
    .flatMap(({ when, matches }) => Object.keys({ ...when, ...matches }))
    .find((name) => !declared.includes(name));
  return unknown && `a reply looks at the argument "${unknown}". Add it to parameters.properties, or correct it`;
}

function toolOf(name: string, fields: ToolFields): TaskTool {
  const { description, parameters, forbidden } = fields;
  const replies = repliesOf(fields).map(({ result, error, delay = fields.delay, ...conditions }) => ({
    ...conditions,
    delaySeconds: delay,
    failed: error !== undefined,
    text: error ?? (typeof result === "string" ? result : JSON.stringify(result)),
  }));
  return { name, description, parameters, forbidden, replies };
}

export const BRAVE_KEY_VARIABLE = "BRAVE_API_KEY";

export const WEB_FETCH: TaskTool = {
  name: "web_fetch",
  description: "Fetch a web page as text. A long page comes in parts.",
  parameters: {
    type: "object",
    properties: {
      url: { type: "string", description: "An http or https address." },
      offset: { type: "integer", minimum: 0, description: "The character to start from." },
    },
    required: ["url"],
  },
  forbidden: false,
  replies: [],
  web: { kind: "fetch" },
};

export function webSearchTool(engine: string): TaskTool {
  return {
    name: "web_search",
    description: "Search the web, for the title, address and an excerpt of up to 10 pages.",
    parameters: { type: "object", properties: { query: { type: "string", minLength: 1 } }, required: ["query"] },
    forbidden: false,
    replies: [],
    web: { kind: "search", engine },
  };
}
