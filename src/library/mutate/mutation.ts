import type { FileEntry } from "../../catalog/files/files.ts";
import type { Json } from "../../catalog/grading/expectation.ts";
import type { Task } from "../../catalog/tasks/task.ts";
import { type TaskTool, toolsField } from "../../catalog/tasks/tools.ts";
import { digestOf } from "../../support/digest.ts";

/** What a variant adds to its origin. A file or tool of the same name takes the place of the origin's. */
export interface Changes {
  files?: FileEntry[];
  tools?: TaskTool[];
  /** As written in task.yaml. */
  checks?: Json[];
  solution?: FileEntry[];
}

/** The changes, or why this kind does not suit the task. */
export type Mutation = (task: Task, dice: Dice) => Changes | string;

/** The `tools` key of task.yaml that gives these tools. */
export function writtenTools(tools: readonly TaskTool[]): Record<string, unknown> {
  const entries = tools.map(({ name, description, parameters, forbidden, replies }) => {
    const written = replies.map(({ failed, text, delaySeconds: delay, ...conditions }) => ({
      ...conditions,
      delay,
      [failed ? "error" : "result"]: text,
    }));
    return [name, { description, parameters, ...(forbidden && { forbidden }), replies: written }];
  });
  return Object.fromEntries(entries);
}

/** The tools that the agent may use and that task.yaml can write down again. */
export function mutableTools({ tools = [] }: Task): TaskTool[] {
  return tools.filter((tool) => !tool.forbidden && toolsField.safeParse(writtenTools([tool])).success);
}

/** A tool that takes text and always gives the same reply. */
export function simpleTool(name: string, description: string, parameter: string, text: string): TaskTool {
  const parameters = { type: "object", properties: { [parameter]: { type: "string" } } };
  return { name, description, parameters, forbidden: false, replies: [{ failed: false, text }] };
}

export function isFreeToolName({ tools = [] }: Task, name: string): boolean {
  return !tools.some((tool) => tool.name === name);
}

/** Choices that follow from a seed alone, on any machine. */
export class Dice {
  readonly #seed: unknown;
  #throws = 0;

  constructor(seed: unknown) {
    this.#seed = seed;
  }

  hex(length: number): string {
    return digestOf([this.#seed, this.#throws++]).slice(0, length);
  }

  /** From 0 up to, but not including, `count`. */
  below(count: number): number {
    return Number.parseInt(this.hex(10), 16) % count;
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.below(items.length)] as Item;
  }

  /** Up to `count` different items. */
  some<Item>(items: readonly Item[], count: number): Item[] {
    const left = [...items];
    return Array.from({ length: Math.min(count, left.length) }, () =>
      left.splice(this.below(left.length), 1),
    ).flat() as Item[];
  }
}
