import { DEFAULT_WORKSPACE } from "../../catalog/tasks/task.ts";
import type { Sections } from "./document.ts";
import type { FrontMatter } from "./fields.ts";

/** The benchmarks share a layout, and differ in how their runners grade. */
export interface Dialect {
  name: string;
  workspace: string;
  /** Folders that the workspace starts with. */
  folders?: string[];
  /** Below this automated score, the judge's share earns nothing. */
  gate?: number;
  /** For the script that calls `grade()`. */
  grader: {
    /** Shallow files are copied between the workspace and its `output/`. */
    mirrors_output?: true;
    /** The part that is the score, if `grade()` returns it, instead of the mean of all. */
    total_key?: string;
    /** `grade()` takes its arguments by name. */
    by_keyword?: true;
    /** Where graders look for the transcript themselves. */
    transcript_path?: string;
    /** Another key under which graders look for a tool call's arguments. */
    arguments_key?: string;
  };
}

const PAWBENCH: Dialect = {
  name: "pawbench",
  workspace: "/app/working/workspaces/default",
  folders: ["output", "sessions"],
  gate: 0.75,
  grader: { mirrors_output: true },
};
const PINCHBENCH: Dialect = { name: "pinchbench", workspace: DEFAULT_WORKSPACE, grader: { arguments_key: "params" } };
const QWENCLAWBENCH: Dialect = { name: "qwenclawbench", workspace: "/home/node/workspace", gate: 0.75, grader: {} };
export const WILDCLAWBENCH: Dialect = {
  name: "wildclawbench",
  workspace: "/tmp_workspace",
  grader: {
    total_key: "overall_score",
    by_keyword: true,
    transcript_path: "/root/.openclaw/agents/main/sessions/chat.jsonl",
  },
};

/** From the file alone, so that it is graded alike however it is reached. */
export function dialectOf(id: string, fields: FrontMatter, sections: Sections): Dialect {
  if ("Workspace Path" in sections) return WILDCLAWBENCH;
  if (fields.labels || !/^task_/i.test(id)) return PAWBENCH;
  return fields.subcategory ? QWENCLAWBENCH : PINCHBENCH;
}
