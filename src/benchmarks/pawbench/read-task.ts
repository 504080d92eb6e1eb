import { basename } from "node:path";
import type { FileEntry } from "../../catalog/files/files.ts";
import { isNamedAsAnswer } from "../../catalog/tasks/answer-names.ts";
import { blankTask } from "../../catalog/tasks/format.ts";
import type { Task } from "../../catalog/tasks/task.ts";
import { fromSteps, type TaskStep } from "../../catalog/tasks/task.ts";
import { nameField, type Tags, variableNameField } from "../../catalog/yaml/fields.ts";
import { ATTACHMENTS_IMAGE } from "../attachments-image.ts";
import { type Dialect, dialectOf, WILDCLAWBENCH } from "./dialects.ts";
import { linesIn, readDocument } from "./document.ts";
import { type FrontMatter, frontMatterFields } from "./fields.ts";
import { callsModel, gradingOf } from "./grading.ts";
import { asTree, folderFiles, listedFiles, taskSetOf } from "./task-files.ts";
import { onWildClawMachine, wildClawProblems, wildClawPrompt } from "./wildclaw.ts";

export function readTask(source: string): Task {
  const document = readDocument(source);
  const { frontMatter, sections } = document;
  const fields = frontMatter.parse(frontMatterFields);
  const id = basename(source).replace(/\.md$/i, "");
  const { error } = nameField.safeParse(id);
  if (error) throw frontMatter.errorAt([], `rename the file: ${error.issues[0]?.message}.`);
  const steps = stepsOf(fields);
  const prompts = steps.length > 0 ? steps.map(({ prompt }) => prompt) : [sections.Prompt];
  const [written] = prompts;
  if (!written) throw frontMatter.errorAt([], 'has no prompt. Write one under "## Prompt".');

  const dialect = dialectOf(id, fields, sections);
  const isWild = dialect === WILDCLAWBENCH;
  const taskSet = taskSetOf(source);
  const { files, hidden, defects, refusals } = isWild
    ? folderFiles(taskSet, sections)
    : listedFiles(taskSet, fields.id ?? id, fields.workspace_files ?? []);
  const skills = linesIn(sections.Skills).length > 0 ? `${dialect.workspace}/skills` : undefined;
  const prompt = isWild ? wildClawPrompt(written, fields.timeout_seconds, skills) : written;
  const folders = (dialect.folders ?? []).map((path): FileEntry => ({ path, type: "directory", mode: 0o755 }));
  // Some graders read their answers back from the workspace, where the agent could have replaced them.
  const visibleAnswers = files.filter(({ path }) => isNamedAsAnswer(path, prompts.join("\n")));
  const answers = asTree([...visibleAnswers, ...hidden]);

  if (isWild) {
    const problems = wildClawProblems(sections);
    refusals.push(...problems.refusals);
    defects.push(...problems.defects);
  } else {
    if (linesIn(sections.Warmup).length > 0)
      refusals.push('its Warmup commands are run only with a "## Workspace Path".');
    // PawBench's one such grader has a fallback for when it cannot.
    if (callsModel(sections)) defects.push("its grade() calls a model, and graders have no network");
  }
  const variables = linesIn(sections.Env).filter((name) => variableNameField.safeParse(name).success);

  const blank = blankTask({ id, source, format: dialect.name, tags: tagsOf(id, fields, dialect) });
  const task: Task = {
    ...blank,
    prompt,
    timeoutSeconds: fields.timeout_seconds,
    ...(steps.length > 0 && fromSteps(steps)),
    environment: { ...blank.environment, image: ATTACHMENTS_IMAGE, workspace: dialect.workspace },
    files: asTree([...folders, ...files]),
    grading: gradingOf(document, fields, { dialect, prompt, answers }),
    ...(variables.length > 0 && { hostEnv: variables.map((name) => ({ name, required: false })) }),
    ...(refusals.length > 0 && { refusal: refusals.join(" ") }),
    ...(defects.length > 0 && { defects }),
  };
  return isWild ? onWildClawMachine(task, sections) : task;
}

/** A session goes on from the one before it unless it says otherwise, and each has the whole timeout. */
function stepsOf({ sessions, timeout_seconds }: FrontMatter): TaskStep[] {
  return (sessions ?? []).map(({ id, prompt, new_session }, index) => ({
    name: id || `session ${index + 1}`,
    prompt,
    timeoutSeconds: timeout_seconds,
    solution: [],
    continues: index > 0 && !new_session,
  }));
}

function tagsOf(id: string, { labels, ...fields }: FrontMatter, dialect: Dialect): Tags {
  const tags = {
    scenario: labels?.scenario,
    capability: labels?.capabilities,
    complexity: labels?.complexity,
    modality: labels?.modality?.type ?? fields.modality?.type,
    channel: labels?.modality?.channels,
    environment: labels?.environment,
    source: /^T\d+_([a-z\d]+)_/.exec(id)?.[1] ?? dialect.name,
    category: fields.category,
    subcategory: fields.subcategory,
    grading: fields.grading_type,
  };
  return Object.fromEntries(
    Object.entries(tags)
      .map(([key, values]) => [key, [...new Set([values].flat().filter(Boolean))]])
      .filter(([, values]) => values?.length),
  );
}
