import { objectOf, stringOf } from "../../support/json.ts";
import type { ToolKind } from "./trajectory.ts";

/** Tried in order, on a name in snake case. */
const KINDS: [ToolKind, RegExp][] = [
  ["other", /todo|memory|skill|session|tool_search|search_tool|plan/],
  ["shell", /^((run|execute|exec|local)_)?(bash|sh|shell|terminal|command|cmd)(_(command|cmd|tool|exec))?$/],
  ["shell", /^(exec|execute|run|write_stdin)$/],
  ["search", /(^|_|web|code)(search|grep|glob|find)(_|$)|^(ls|list|list_(dir|directory|files))$/],
  ["fetch", /(^|_|web)(fetch|browser?|download)(_|$)|^(web_extract|http_(get|request))$/],
  ["edit", /(^|_)(edit|editor|patch|replace)(_|$)/],
  ["write", /^write$|^(write|create|append|save)_(to_)?file$|^file_write$/],
  ["read", /^(read|view|cat)$|^(read|view|open)_(many_)?(files?|image)$|^file_read$/],
];

/** Some editors also read and write whole files, as their `command` says. */
const EDITOR_COMMANDS = new Map<unknown, ToolKind>([
  ["view", "read"],
  ["create", "write"],
]);

export function kindOfTool(name: string, input?: unknown): ToolKind {
  // Some harnesses reach their rarer tools through one wrapper.
  const wrapped = name === "tool_call" && stringOf(objectOf(input).name ?? objectOf(input).id);
  const words = (wrapped || name)
    .replace(/^.*(__|[.:/])/, "")
    .replace(/([a-z])([A-Z])|-/g, "$1_$2")
    .toLowerCase();
  const kind = KINDS.find(([, pattern]) => pattern.test(words))?.[0] ?? "other";
  return (kind === "edit" && EDITOR_COMMANDS.get(objectOf(input).command)) || kind;
}
