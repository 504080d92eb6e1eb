/** A task of several steps with parallel calls and an image, and a scripted model that solves it with any harness's tools. */
import { findShellTool } from "../../src/gateway/scripted/shell-tool.ts";
import { objectOf, stringsOf } from "../../src/support/json.ts";
import type { Reply, Tool, View } from "../providers/index.ts";
import type { Files } from "../support/project.ts";

type Call = NonNullable<Reply["calls"]>[number];

interface Hands {
  run(command: string): Call;
  look(path: string): Call[];
}

/** The replies with calls, before the answer. */
export const STEPS = 4;
export const SOFT_STEPS = 2;

const PROMPT = "Add up north.txt and south.txt into total.txt, look at chart.png, and tell me the total.";
const CHART = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";
/** mini-swe-agent ends only when a command prints this. */
const SUBMIT_WORD = "COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT";
/** The best first. */
const IMAGE_TOOLS = [/^view_image$/, /^vision_analyze$/, /^(read|read_file)$/i, /^file_editor$/];

export const TASK: Files = {
  "tasks/total/task.yaml": {
    prompt: PROMPT,
    timeout: 600,
    budget: { steps: 10, soft_steps: SOFT_STEPS },
    checks: [{ file: "total.txt", contains: "4180" }, { answer: { contains: "The total is 4180." } }],
  },
  "tasks/total/workspace/north.txt": "4000",
  "tasks/total/workspace/south.txt": "180",
  "tasks/total/workspace/chart.png": Buffer.from(CHART, "base64"),
};

/** As against a harness's own errands, such as asking for a title. */
export const isOnTask = ({ tools, user }: View) => tools.length > 0 && user.includes(PROMPT);

export const stepOf = ({ turns }: View) => turns.filter(({ calls }) => calls.length > 0).length;

/** Each step needs the results of those before it, so none can be lost on the way. */
export function solve(view: View, seesImages: boolean): Reply | string {
  const hands = isOnTask(view) && (toolsOf(view) ?? scriptsOf(view));
  if (!hands) return "Adding up";
  const { run, look } = hands;
  const said = view.results.map(({ text }) => text).join("\n");
  const found = (name: string) => new RegExp(`${name}=(\\d+)`).exec(said)?.[1];
  const show = (name: string) => run(`echo ${name}=$(cat ${name}.txt)`);
  const submit = (view.system + view.user).includes(SUBMIT_WORD) ? [run(`echo ${SUBMIT_WORD}`)] : [];
  const replies: Reply[] = [
    { text: "I will read both files.", calls: [show("north"), show("south")] },
    { calls: [...(seesImages ? look("/workspace/chart.png") : []), run("ls")] },
    { text: "Now the sum.", calls: [run(`echo $((${found("north")} + ${found("south")})) >total.txt`)] },
    { calls: [show("total")] },
    { text: `The total is ${found("total")}.`, calls: submit },
  ];
  const step = Math.min(stepOf(view), STEPS);
  return { reasoning: `This is step ${step + 1}, and I have ${view.results.length} results.`, ...replies[step] };
}

function toolsOf(view: View): Hands | undefined {
  const tools = view.tools.filter(({ freeform }) => !freeform);
  const shell = findShellTool(tools, "/workspace");
  const viewer = IMAGE_TOOLS.flatMap((pattern) => tools.filter(({ name }) => pattern.test(name)))[0];
  return (
    shell && {
      run: (command) => ({ name: shell.name, arguments: shell.argumentsFor(command) }),
      look: (path) => (viewer ? [viewing(viewer, path)] : []),
    }
  );
}

function viewing({ name, parameters }: Tool, path: string): Call {
  const required = stringsOf(parameters.required);
  const others = required.map((field) => [field, field === "command" ? "view" : "What is in it?"]);
  const field = [...required, ...Object.keys(objectOf(parameters.properties))].find((each) => /path|url/i.test(each));
  return { name, arguments: { ...Object.fromEntries(others), [field ?? "path"]: path } };
}

/** To the newest of OpenAI's models, Codex offers its tools only inside a script. */
function scriptsOf({ tools }: View): Hands | undefined {
  if (!tools.some(({ name, freeform }) => freeform && name === "exec")) return undefined;
  const script = (input: string) => ({ name: "exec", arguments: { input } });
  return {
    run: (cmd) => script(`text(await tools.exec_command(${JSON.stringify({ cmd })}))`),
    look: (path) => [script(`image(await tools.view_image(${JSON.stringify({ path })}))`)],
  };
}
