import { setTimeout as sleep } from "node:timers/promises";
import type { ScriptedModel } from "../../catalog/models/model.ts";
import type { Task } from "../../catalog/tasks/task.ts";
import { digestOf } from "../../support/digest.ts";
import { messageOf } from "../../support/errors.ts";
import type { AgentClock } from "../calls/agent-clock.ts";
import { CallFailure } from "../calls/call-failure.ts";
import { type Answer, type ModelCall, type Upstream, unanswered } from "../calls/model-call.ts";
import type { ReplyWriter } from "../calls/reply-writer.ts";
import {
  latestTurn,
  type Prompt,
  partsOf,
  type ReplyEvent,
  textFrom,
  textOf,
  textParts,
} from "../protocols/conversation.ts";
import type { Limits } from "../providers/limits.ts";
import { isHousekeeping } from "../record/threads.ts";
import { estimateTokens, UNKNOWN_TOKENS } from "../record/usage.ts";
import { findShellTool } from "./shell-tool.ts";
import { quoted, readReport, SolutionScript } from "./solution-script.ts";

/** None runs any of the solution, since even a part of it, or all of it elsewhere, might pass the task. */
const MISTAKES = [
  { commands: () => [], claim: "I have finished the task." },
  {
    commands: (workspace: string) => [`cd ${quoted(`${workspace}/no-such-folder`)} && ls`],
    claim: "The files are not where I looked, so there was nothing to do.",
  },
  {
    commands: (workspace: string) => [`ls ${quoted(workspace)}`],
    claim: "I have looked at the files, and will leave the rest to you.",
  },
];

/** mini-swe-agent accepts no reply without a command, and ends when one prints this. */
const SUBMIT_WORD = "COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT";
const MAX_UNREADABLE_RESULTS = 3;

type Move = { command: string; text?: string } | { command?: undefined; text: string };

/** Performs a task's solution through the harness's shell tool, or makes the mistake that its seed decides. */
export class ScriptedUpstream implements Upstream {
  readonly #model: ScriptedModel;
  readonly #task: Task;
  readonly #id: string;
  readonly #limits: Limits;
  readonly #clock: AgentClock;
  /** Tool results by move. Kept here because a harness may drop them from its history. */
  readonly #results: string[] = [];
  /** Tool calls that another model made before this one took over. */
  #inherited = 0;
  #script: SolutionScript | undefined;

  constructor(model: ScriptedModel, task: Task, seed: string, limits: Limits, clock: AgentClock) {
    this.#model = model;
    this.#task = task;
    this.#id = digestOf([model.seed, model.name, seed]);
    this.#limits = limits;
    this.#clock = clock;
  }

  answer({ prompt, estimatedInput, signal }: ModelCall, writer: ReplyWriter): Promise<Answer> {
    const providerMs = this.#model.latency_ms;
    return this.#limits.run(estimatedInput, { signal, clock: this.#clock }, async () => {
      if (providerMs > 0) await sleep(providerMs, undefined, { signal });
      try {
        writer.translate(this.#reply(prompt));
      } catch (error) {
        return { ...unanswered(error), providerMs };
      }
      const counts = { inputTokens: estimatedInput, outputTokens: estimateTokens(writer.reply.parts) };
      writer.translate([
        { type: "usage", tokens: { ...UNKNOWN_TOKENS, ...counts } },
        { type: "finish", reason: "stop" },
      ]);
      return { reply: writer.reply, failedTries: [], providerMs, sharedMs: 0 };
    });
  }

  /** A solution that has changed on disk is no fault of the agent's. */
  #readSolution(): SolutionScript {
    try {
      return new SolutionScript(this.#task, this.#id);
    } catch (error) {
      throw new CallFailure("broken", 500, messageOf(error));
    }
  }

  follow({ prompt }: ModelCall, { reply, replayed }: Answer): void {
    if (replayed?.model === this.#model.name) this.#collectResults(prompt);
    else this.#inherited += partsOf(reply.parts, "call").length;
  }

  #reply(prompt: Prompt): ReplyEvent[] {
    this.#collectResults(prompt);
    if (isHousekeeping(prompt, this.#task.prompt)) return textParts("Work on the task");
    const shell = prompt.toolChoice !== "none" && findShellTool(prompt.tools, this.#task.environment.workspace);
    if (!shell) return textParts("I have no shell tool, so I can only reply.");

    const { text = "", command = submitCommand(prompt) } = this.#nextMove();
    if (!command) return textParts(text);
    return [
      ...textParts(text),
      { type: "call", id: this.#callId(this.#results.length), name: shell.name },
      { type: "arguments", text: JSON.stringify(shell.argumentsFor(command)) },
    ];
  }

  /** Letters and digits only, which is all that some harnesses keep of an id. */
  #callId(move: number): string {
    return `call${move}x${this.#id.slice(0, 8)}`;
  }

  #collectResults({ messages }: Prompt): void {
    const results = messages.flatMap((message) => partsOf(message.parts, "result"));
    const expected = this.#callId(this.#results.length);
    const latest = latestTurn(messages).flatMap((message) => partsOf(message.parts, "result"));
    // A harness that replaces ids is followed by counting instead.
    const counted = results.length > this.#inherited + this.#results.length ? latest.at(-1) : undefined;
    const result = results.findLast(({ id }) => id.includes(expected)) ?? counted;
    if (result) this.#results.push(textOf(result.content));
  }

  #nextMove(): Move {
    if (this.#task.solution.length === 0) return { text: "I do not know how to do this task." };
    const draw = (start: number) => Number.parseInt(this.#id.slice(start, start + 8), 16) / 2 ** 32;
    const mistake = draw(0) < this.#model.mistake_rate && MISTAKES[Math.floor(draw(8) * MISTAKES.length)];
    if (mistake) {
      const command = mistake.commands(this.#task.environment.workspace)[this.#results.length];
      return command ? { command } : { text: mistake.claim };
    }
    this.#script ??= this.#readSolution();
    const command = this.#script.steps[this.#results.length];
    return command ? { command } : this.#readAnswer(this.#script);
  }

  #readAnswer(script: SolutionScript): Move {
    const results = this.#results.slice(script.steps.length - 1);
    const reports = results.map(readReport);
    const pages = reports.filter((report) => typeof report === "object");
    const answer = Buffer.concat(pages.map(({ page }) => page));
    if (pages[0] && answer.length >= pages[0].size) return { text: answer.toString().trim() || "Done." };
    if (reports.filter((report) => !report).length < MAX_UNREADABLE_RESULTS) {
      return { command: script.reportFrom(answer.length) };
    }
    return { text: `The shell tool did not run my command. It said: ${results[0]?.slice(0, 500)}` };
  }
}

function submitCommand({ messages }: Prompt): string | undefined {
  const instructions = textFrom("system", messages) + textFrom("user", messages.slice(0, 2));
  return instructions.includes(SUBMIT_WORD) ? `echo ${SUBMIT_WORD}` : undefined;
}
