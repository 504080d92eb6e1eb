/** All that the harness itself ever says to the model. */
import { globSync, readdirSync, readFileSync } from "node:fs";
import type { Outcome } from "./tools.ts";

const MAX_LISTED = 100;
const STUCK_AFTER = 3;

export const SYSTEM_PROMPT =
  "You are an agent on a Linux machine. Do the user's task with the tools, without asking questions. " +
  "When it is done, reply with your final answer and no tool call.";

export const VERIFY =
  "Before you finish, check your work against the task: read back each file that it asks for, and run what can be " +
  "run. Put right whatever is missing or wrong. Then give your whole final answer again.";

export const RETHINK =
  "Your last calls failed or repeated themselves. Read their output, work out the cause, and try another way.";

export const CONTINUE = "Your reply was empty. Go on with the task, or give your final answer.";

export function orientation(): string {
  const files = readdirSync(".", { withFileTypes: true }).map((entry) => entry.name + (entry.isDirectory() ? "/" : ""));
  const skills = globSync("{,.*/}skills/*/SKILL.md").sort().map(describeSkill);
  return [
    `Your workspace is ${process.cwd()}. Commands start there, and the files that you make belong there.`,
    listOf("It holds:", files),
    listOf("These skills are available. Read one's file before work that it covers:", skills),
  ]
    .filter(Boolean)
    .join("\n\n");
}

export function isStuck(outcomes: readonly Outcome[]): boolean {
  const last = outcomes.slice(-STUCK_AFTER);
  const repeated = new Set(last.map(({ call, text }) => call + text)).size === 1;
  return last.length === STUCK_AFTER && (repeated || last.every(({ failed }) => failed));
}

function describeSkill(path: string): string {
  const description = /^description:[ >|+-]*\s*(.+(?:\r?\n +.+)*)/m.exec(readFileSync(path, "utf8"))?.[1];
  return description ? `${path}: ${description.replace(/\s+/g, " ")}` : path;
}

function listOf(heading: string, items: readonly string[]): string {
  const shown = items.length > MAX_LISTED ? [...items.slice(0, MAX_LISTED), "…"] : items;
  return items.length === 0 ? "" : [heading, ...shown].join("\n- ");
}
