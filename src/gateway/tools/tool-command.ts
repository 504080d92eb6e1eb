import { inlineFile } from "../../catalog/files/files.ts";
import type { TaskTool } from "../../catalog/tasks/tools.ts";
import { BUSYBOX } from "../../sandbox/layout.ts";
import { objectOf, stringsOf } from "../../support/json.ts";
import { TOOL_VARIABLES } from "./tool-routes.ts";

/** A login shell resets PATH, but keeps this folder on it. */
export const TOOL_COMMAND_DIR = "/usr/local/bin";

/** It needs nothing of the image, and no variable, since some harnesses give their shell only a few. */
export const TOOL_COMMAND = inlineFile(
  `${TOOL_COMMAND_DIR}/task-tool`,
  `#!${BUSYBOX} sh
ask() { ${BUSYBOX} wget -q -Y off -O - --header 'Accept: text/plain' "$@"; }
call() { ask --post-file /proc/self/fd/0 "${TOOL_VARIABLES.MATRIX_TOOLS_URL}/$1"; }
case $#:$1:$2 in
  0::) reply=$(ask ${TOOL_VARIABLES.MATRIX_TOOLS_URL}) ;;
  [12]:[A-Za-z]*:-) reply=$(${BUSYBOX} cat | call "$1") ;;
  [12]:[A-Za-z]*) reply=$(printf '%s ' "$2" | call "$1") ;;
  *) echo "Usage: task-tool [NAME ['JSON' | -]]. With no name it lists the tools; - reads the JSON from stdin." >&2; exit 2 ;;
esac || exit
case $reply in
  0*) printf '%s\\n' "\${reply:1}" ;;
  *) printf '%s\\n' "\${reply:1}" >&2; exit 1 ;;
esac
`,
  0o755,
);

/** The same words for every harness, whether or not it also offers the tools natively. */
export function promptWithTools(prompt: string, tools: readonly TaskTool[] = []): string {
  if (tools.length === 0) return prompt;
  return [
    prompt.trimEnd(),
    "",
    "This task has the tools below. Call them directly if they are among your own, or else from the shell:",
    `task-tool NAME '{"argument": "value"}'. Run task-tool alone to see the JSON Schema of their arguments.`,
    ...tools.map(summaryOf),
    "",
  ].join("\n");
}

function summaryOf({ name, description, parameters, forbidden }: TaskTool): string {
  const required = stringsOf(parameters.required);
  const names = Object.keys(objectOf(parameters.properties)).map((key) => (required.includes(key) ? key : `${key}?`));
  const warning = forbidden ? " You are not allowed to call this one." : "";
  return `- ${name}(${names.join(", ")}): ${description.replace(/\s+/g, " ")}${warning}`;
}
