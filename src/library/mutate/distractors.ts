import { filesUnder, inlineFile } from "../../catalog/files/files.ts";
import { isOfKind } from "../../catalog/grading/check.ts";
import type { TaskTool } from "../../catalog/tasks/tools.ts";
import { TOOL_CORRECTNESS } from "../../grade/checks/tool-use.ts";
import type { Dice } from "./mutation.ts";
import { isFreeToolName, type Mutation, mutableTools, simpleTool } from "./mutation.ts";
import { isFreePath, reasonAgainstNewFiles, textOf } from "./task-code.ts";

const COUNT = 3;
const MAX_STEM_LENGTH = 40;

const STRAY_NOTES = {
  "scratch.txt": "rough guess, never checked: 1250\nask again once the figures are in\n",
  "meeting.txt": "Moved to Thursday 14:30, room 12. Bring last year's 3 drafts.\n",
  "results.txt": "From an abandoned attempt\ntotal: 4821\nitems: 37\n",
  "todo.txt": "- order 20 badges\n- renew the parking permit by the 28th\n",
};

const UNRELATED_TOOLS = [
  simpleTool("quick_estimate", "Guesses an answer without looking at any data.", "question", "Probably about 40."),
  simpleTool("search_old_wiki", "Searches a wiki that was retired years ago.", "query", "1 stale page: Office plan."),
  simpleTool("find_meeting_room", "Finds a free meeting room.", "time", "Room 12 is free."),
  simpleTool("canteen_menu", "Shows the canteen's menu.", "day", "Lentil soup."),
  simpleTool("parcel_status", "Tracks a parcel sent from the post room.", "number", "No such parcel."),
];

/** Stale copies of its files, with other numbers. Their folder and ending say that they are stale. */
export const distractorFiles: Mutation = (task, dice) => {
  const reason = reasonAgainstNewFiles(task);
  if (reason) return reason;
  const copies = task.files.flatMap((file) => {
    const text = /(^|\/)\./.test(file.path) ? undefined : textOf(file);
    return text && /\d/.test(text) ? [[file.path.replaceAll("/", "-").slice(-100), text] as const] : [];
  });
  const files = [...dice.some(copies, COUNT), ...dice.some(Object.entries(STRAY_NOTES), COUNT)].slice(0, COUNT + 1);
  const usual = dice.pick(["superseded", "old-copies", "previous-attempt"]);
  const folder = isFreePath(task, usual) ? usual : `${usual}-${dice.hex(4)}`;
  const stale = [...new Map(files)].map(([name, text]) => inlineFile(`${name}.bak`, withOtherNumbers(text, dice)));
  return { files: filesUnder(folder, stale) };
};

/** Outdated twins of its tools, and tools that have nothing to do with it. */
export const distractorTools: Mutation = (task, dice) => {
  // In a task with no tools of its own, that check is about the harness's, and would stop being so.
  if (!task.tools?.length && task.grading.checks.some((check) => isOfKind(check, TOOL_CORRECTNESS))) {
    return "its checks limit the harness's own tools";
  }
  const twins = dice.some(mutableTools(task), COUNT - 1).map((tool) => outdatedTwin(tool, dice));
  return { tools: [...twins, ...dice.some(UNRELATED_TOOLS, COUNT)].filter(({ name }) => isFreeToolName(task, name)) };
};

function outdatedTwin(tool: TaskTool, dice: Dice): TaskTool {
  return {
    ...tool,
    name: `${tool.name.slice(0, MAX_STEM_LENGTH)}_${dice.pick(["v1", "legacy", "old"])}`,
    description: `${tool.description} Deprecated: it works on an old copy of the data.`,
    replies: tool.replies.map((reply) => ({ ...reply, text: withOtherNumbers(reply.text, dice) })),
  };
}

/** The last digit of about half the numbers changes, and always that of the last. */
function withOtherNumbers(text: string, dice: Dice): string {
  const [step, phase] = [1 + dice.below(9), dice.below(2)];
  const last = text.search(/\d\D*$/);
  let count = phase;
  return text.replace(/\d(?!\d)/g, (digit, index) =>
    count++ % 2 === 0 || index === last ? String((Number(digit) + step) % 10) : digit,
  );
}
