import { specsOf } from "../../catalog/grading/check.ts";
import { isObject } from "../../support/json.ts";
import { type Call, describeCall, fits, toolOf } from "../checks/calls.ts";
import { ARGUMENT_CORRECTNESS } from "../checks/tool-use.ts";
import { quote } from "../text.ts";
import { commandOf, type FailedUnit } from "./failed-unit.ts";
import type { Attribution, Label } from "./labels.ts";

/** For harnesses that do not flag a failed call. */
const ERROR_TEXT = /^\W{0,4}(error|tool_use_error|status"\W+error|(unknown|unsupported) (tool|call)|tool\b)/i;
const NO_SUCH_TOOL = /no (such )?tool|unknown tool|unsupported call|not (found|available|exist)/i;
const NO_SUCH_COMMAND = /\b(?:ba|da|z)?sh: (?:(?:line )?\d+: )?(\S{1,200}): (?:command )?not found/;
const BAD_ARGUMENTS =
  /invalid (tool )?(argument|param|input|json)|validation ?(error|failed)|missing (required|field)|required (propert|param|argument)|parse (the )?(function )?arguments|give (the arguments|"\w+") as/i;

export function toolError(failure: FailedUnit): Attribution | undefined {
  return neverAccepted(failure) ?? unexpectedArguments(failure) ?? deadEnd(failure);
}

/** A tool of the task that refused the arguments of every call. */
function neverAccepted({ calls }: FailedUnit): Attribution | undefined {
  const byTool = Map.groupBy(
    calls.filter(({ kind }) => kind === "task"),
    toolOf,
  );
  const refused = byTool.values().find((own) => own.every((call) => call.failed && BAD_ARGUMENTS.test(call.result)));
  return refused?.[0] && shownBy(refused[0], "tool_argument_error");
}

/** A tool of the task that was called, but never with the arguments that a failed check asks for. */
function unexpectedArguments({ failedChecks, calls }: FailedUnit): Attribution | undefined {
  for (const pattern of specsOf(failedChecks, ARGUMENT_CORRECTNESS).flat()) {
    const own = calls.filter((call) => call.kind === "task" && call.name === pattern.tool);
    const last = own.at(-1);
    if (last && !own.some((call) => fits(pattern, call))) {
      return { label: "tool_argument_error", step: last.step, detail: `called ${describeCall(last)}, not as expected` };
    }
  }
}

/** An error that the agent worked round explains nothing, so only those after its last good call count. */
export function deadEnd(failure: FailedUnit): Attribution | undefined {
  const { calls } = failure;
  const labelOf = (call: Call) => errorIn(call, failure);
  const lastGood = calls.findLastIndex((call) => !call.failed && !labelOf(call));
  const call = calls.slice(lastGood + 1).findLast(labelOf);
  const label = call && labelOf(call);
  return label && shownBy(call, label);
}

function errorIn(call: Call, failure: FailedUnit): Label | undefined {
  const offered = failure.trajectory.tools;
  const start = call.result.slice(0, 500);
  if (!call.failed && !ERROR_TEXT.test(start)) return undefined;
  if (call.kind !== "task" && !offered.includes(call.name) && NO_SUCH_TOOL.test(start) && /tool|call/i.test(start))
    return "tool_unavailable";
  if (opensWithParameter(call)) return "tool_argument_error";
  // What a command says of its own arguments is no error of the tool.
  if (commandOf(call)) return lacksCommand(call, failure) ? "tool_unavailable" : undefined;
  return (typeof call.arguments === "string" && call.kind !== "edit") || BAD_ARGUMENTS.test(start)
    ? "tool_argument_error"
    : undefined;
}

/** As in "`justification` requires…". */
function opensWithParameter({ arguments: input, result }: Call): boolean {
  const name = /^(?:Error: )?[`"'](\w+)[`"'] /.exec(result)?.[1];
  return name !== undefined && isObject(input) && Object.hasOwn(input, name);
}

/** A tool or a starting file that was typed as a command is there all the same. */
function lacksCommand(call: Call, { task, trajectory, start }: FailedUnit): boolean {
  const name = NO_SUCH_COMMAND.exec(call.result.slice(-2000))?.[1];
  const present = [
    ...trajectory.tools,
    ...(task.tools ?? []).map((tool) => tool.name),
    ...start.map(({ path }) => path),
  ];
  return name !== undefined && !present.includes(name);
}

function shownBy(call: Call, label: Label): Attribution {
  return { label, step: call.step, detail: `${describeCall(call)} gave ${quote(call.result)}` };
}
