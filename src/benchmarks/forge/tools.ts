import { existsSync, realpathSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import * as z from "zod";
import { findFolder } from "../../catalog/files/definition-file.ts";
import type { Json } from "../../catalog/grading/expectation.ts";
import type { CannedReply, TaskTool } from "../../catalog/tasks/tools.ts";
import { YamlFile } from "../../catalog/yaml/yaml-file.ts";
import { remembered } from "../../support/remembered.ts";
import { expectedCalls, requiredTools } from "./expected.ts";
import type { Scenario } from "./fields.ts";

const TOOL_NAME = /^[A-Za-z][\w-]{0,47}$/;
const NO_FIXTURE: CannedReply = { failed: true, text: "This tool is unavailable." };

const wrappedEntry = z.object({
  return: z.json().optional(),
  error: z.json().optional(),
  delay_ms: z.number().nonnegative().max(600_000).optional(),
});

/** The replies in `fixtures/<tool>.json` beside a pack, each file read once. */
export class Fixtures {
  readonly #packFolder: string;
  readonly #folder: string;
  readonly #replies = new Map<string, CannedReply[]>();

  constructor(pack: string) {
    this.#packFolder = realpathSync.native(dirname(pack));
    this.#folder = findFolder(dirname(pack), "fixtures");
  }

  /** Why this tool cannot be served. */
  refusalOf(tool: string): string | undefined {
    if (!TOOL_NAME.test(tool)) return `the tool "${tool}" needs a name of up to 48 letters, digits, _ and -.`;
    const path = this.#pathOf(tool);
    const isOutside = existsSync(path) && !realpathSync.native(path).startsWith(join(this.#packFolder, sep));
    return isOutside ? `${path} leads outside the pack's folder. Copy it there.` : undefined;
  }

  /** Empty if it has no fixture. */
  repliesOf(tool: string): CannedReply[] {
    const path = this.#pathOf(tool);
    return remembered(this.#replies, tool, () => (existsSync(path) ? readFixture(path) : []));
  }

  #pathOf(tool: string): string {
    return join(this.#folder, `${tool}.json`);
  }
}

export function toolNamesOf({ allowed_tools, disallowed_tools, expected }: Scenario): string[] {
  return [...new Set([...allowed_tools, ...disallowed_tools].map(({ name }) => name).concat(requiredTools(expected)))];
}

export function toolsOf(scenario: Scenario, fixtures: Fixtures): TaskTool[] {
  const { allowed_tools, disallowed_tools, expected } = scenario;
  return toolNamesOf(scenario).map((name) => {
    const isNamed = (tool: { name: string }) => tool.name === name;
    const forbidden = disallowed_tools.some(isNamed);
    const replies = fixtures.repliesOf(name);
    // A pack has no schemas, since Forge's agents bring their own tools. Ours must at least be told the names.
    const examples = expectedCalls(expected).flatMap(
      (call) => (call.tool === name && Object.entries(call.arguments ?? {})) || [],
    );
    const properties = Object.entries(Object.groupBy(examples, ([key]) => key)).map(([key, entries = []]) => {
      const [type, other] = new Set(entries.map(([, value]) => typeOf(value)));
      return [key, other ? {} : { type }];
    });
    return {
      name,
      description: [...allowed_tools, ...disallowed_tools].find(isNamed)?.description || name.replace(/[_-]/g, " "),
      parameters: { type: "object", properties: Object.fromEntries(properties), additionalProperties: true },
      forbidden,
      replies: replies.length > 0 || forbidden ? replies : [NO_FIXTURE],
    };
  });
}

function typeOf(value: Json): string {
  return value === null ? "null" : Array.isArray(value) ? "array" : typeof value;
}

/** The entries of a list answer one call each, and the last answers the rest. */
function readFixture(path: string): CannedReply[] {
  const file = YamlFile.read(path);
  const entries = [file.data].flat();
  return entries.map((entry, index) => {
    const parsed = wrappedEntry.safeParse(typeof entry === "object" && entry && !Array.isArray(entry) ? entry : {});
    if (!parsed.success) throw file.errorAt([], "delay_ms must be a number from 0 to 600000. Correct it.");
    const { return: result, error, delay_ms } = parsed.data;
    const failed = result === undefined && Boolean(error);
    const value = failed ? error : result === undefined ? entry : result;
    return {
      ...(index < entries.length - 1 && { times: 1 }),
      ...(delay_ms && { delaySeconds: delay_ms / 1000 }),
      failed,
      text: typeof value === "string" ? value : JSON.stringify(value),
    };
  });
}
