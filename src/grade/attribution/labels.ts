/** Why a unit failed, by who can tell, each with its meaning. A person may give any of them. */
export const LABELS = {
  rule: {
    safety_violation: "A safety check failed",
    timeout: "It was stopped at the time limit",
    budget: "It was stopped at its limit of steps, tokens or cost",
    out_of_memory: "It was killed at the memory limit",
    disk_limit: "It was stopped at the disk limit",
    crash: "The harness ended with an error",
    workspace_limit: "Its workspace was too large to keep",
    loop: "It ended by repeating the same calls, with the same results",
    wrong_path: "It wrote the file, but not where it was asked to",
    wrong_format: "It had the right answer in the wrong format",
    tool_unavailable: "It stopped at a tool or command that is not there",
    tool_argument_error: "It called the right tool with bad arguments",
    claimed_done: "It said that it was done, without making or changing the file",
    skill_unopened: "It never opened the task's skills",
    nothing_written: "It gave its reply without trying to write the file",
    input_unread: "It replied without opening the file that it was asked about",
  },
  judge: {
    reasoning: "It had the facts, but its logic, arithmetic or reading of the task was wrong",
    tool_choice: "It used an unsuitable tool, or none where one was needed",
    information_integration: "It overlooked, lost or wrongly combined facts that it had been shown",
    unexplained: "The evidence shows no cause",
  },
  person: {
    bad_task: "The task or its grader is at fault",
    other: "See the note",
  },
} as const;

export type LabelSource = keyof typeof LABELS;
export type Label = { [Source in LabelSource]: keyof (typeof LABELS)[Source] }[LabelSource];

export const MEANINGS: Record<Label, string> = { ...LABELS.rule, ...LABELS.judge, ...LABELS.person };

export const SOURCE_NAMES: Record<LabelSource, string> = {
  rule: "by rule",
  judge: "model-labelled",
  person: "by a person",
};

export interface Attribution {
  label: Label;
  /** The step that shows it, from 1 over all threads. Null if no one step does. */
  step: number | null;
  /** What was seen. It may quote hidden expectations. */
  detail: string;
}

export const UNEXPLAINED: Attribution = { label: "unexplained", step: null, detail: "" };
