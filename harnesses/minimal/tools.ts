import { globSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, extname } from "node:path";
import type { ChatCompletionFunctionTool } from "openai/resources";
import { runShell, shortened } from "./shell.ts";
import { callTaskTool, type TaskTool } from "./task-tools.ts";

type Result = string | { imageUrl: string };

interface Tool<Name extends string = string> {
  description: string;
  /** Each is required text, given here with its description. */
  parameters: Record<Name, string>;
  run(input: Record<Name, string>): Result | Promise<Result>;
}

export interface Outcome {
  /** The tool's name and arguments. */
  call: string;
  text: string;
  failed: boolean;
  imageUrl?: string;
}

const tool = <Name extends string>(definition: Tool<Name>): Tool => definition;

const shell = tool({
  description: "Run a shell command in a new shell, and return its output.",
  parameters: { command: "The command." },
  run: ({ command }) => runShell(command),
});

const viewImage = tool({
  description: "Look at a PNG, JPEG, GIF or WebP image.",
  parameters: { path: "The image's path." },
  run({ path }) {
    const format = extname(path).slice(1).toLowerCase().replace("jpg", "jpeg");
    if (!["png", "jpeg", "gif", "webp"].includes(format)) throw new Error("Convert it to PNG first.");
    return { imageUrl: `data:image/${format};base64,${readFileSync(path, "base64")}` };
  },
});

const FILE_TOOLS = {
  read_file: tool({
    description: "Return a text file's content.",
    parameters: { path: "The file's path." },
    run: ({ path }) => readFileSync(path, "utf8") || "(empty)",
  }),
  write_file: tool({
    description: "Create or replace a text file, and any folders above it.",
    parameters: { path: "The file's path.", content: "Its whole content." },
    run({ path, content }) {
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, content);
      return `Wrote ${path}.`;
    },
  }),
  edit_file: tool({
    description: "Replace a passage that occurs exactly once in a text file.",
    parameters: { path: "The file's path.", old: "The passage.", new: "What replaces it." },
    run({ path, old, new: replacement }) {
      const parts = readFileSync(path, "utf8").split(old);
      if (parts.length !== 2) throw new Error(`The passage occurs ${parts.length - 1} times.`);
      writeFileSync(path, parts.join(replacement));
      return `Edited ${path}.`;
    },
  }),
  find_files: tool({
    description: "List the paths that match a glob.",
    parameters: { pattern: "A glob, such as src/**/*.py." },
    run: ({ pattern }) => globSync(pattern).sort().join("\n") || "(none)",
  }),
  search_files: tool({
    description: "List the lines that match a regular expression, in a file or under a folder.",
    parameters: { pattern: "An extended regular expression.", path: "Where to search." },
    run: ({ pattern, path }) => runShell(`grep -rnE -- ${quoted(pattern)} ${quoted(path)} || [ $? = 1 ]`),
  }),
};

export class Toolbox {
  readonly definitions: ChatCompletionFunctionTool[];
  readonly #tools: Map<string, Tool>;
  readonly #taskTools: TaskTool[];

  constructor({ manyTools, images }: { manyTools: boolean; images: boolean }, taskTools: TaskTool[]) {
    this.#tools = new Map(
      Object.entries({ shell, ...(manyTools && FILE_TOOLS), ...(images && { view_image: viewImage }) }),
    );
    this.#taskTools = taskTools;
    for (const { name } of taskTools) this.#tools.delete(name);
    this.definitions = [...this.#tools].map(([name, { description, parameters }]) => {
      const fields = Object.entries(parameters).map(([key, about]) => [key, { type: "string", description: about }]);
      const schema = { type: "object", properties: Object.fromEntries(fields), required: Object.keys(parameters) };
      return { type: "function", function: { name, description, parameters: schema } };
    });
    for (const definition of taskTools) this.definitions.push({ type: "function", function: definition });
  }

  /** Never throws: a bad call is the model's to put right. */
  async use(name: string, json: string): Promise<Outcome> {
    const call = name + json;
    try {
      const isTasks = this.#taskTools.some((tool) => tool.name === name);
      const result = await (isTasks ? callTaskTool(name, json) : this.#run(name, JSON.parse(json)));
      if (typeof result === "string") return { call, text: shortened(result), failed: false };
      return { call, text: "The image follows.", failed: false, ...result };
    } catch (error) {
      return { call, text: `Error: ${(error as Error).message}`, failed: true };
    }
  }

  #run(name: string, input: Record<string, string>): Result | Promise<Result> {
    const chosen = this.#tools.get(name);
    if (!chosen) throw new Error(`There is no tool named ${name}.`);
    const missing = Object.keys(chosen.parameters).find((key) => typeof input?.[key] !== "string");
    if (missing) throw new Error(`Give "${missing}" as a string.`);
    return chosen.run(input);
  }
}

function quoted(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}
