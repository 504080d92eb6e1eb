import { digestOf } from "../../support/digest.ts";
import type { Json } from "../../support/json.ts";
import {
  latestTurn,
  type Message,
  type Part,
  type Prompt,
  partsOf,
  textFrom,
  textOf,
} from "../protocols/conversation.ts";
import { isHousekeeping } from "../record/threads.ts";

/** What tells one model call from the others of its unit, and what is new in it. */
export interface Question {
  /** A title or summary is `housekeeping`, and a call to another model than the unit's is `auxiliary`. */
  role: "work" | "housekeeping" | "auxiliary";
  /** The same for calls of one kind that follow the same reply, which is what puts them in one thread. */
  place: string;
  /** How often the model has spoken in its history. */
  position: number;
  opensThread: boolean;
  /** What tells apart threads that have had the same reply: the ids of its tool calls, and their first message. */
  callIds: string;
  opening: string;
  inputs: Input[];
}

export interface Input {
  kind: "system prompt" | "list of tools" | "message" | "result";
  text: string;
  /** Of the tool call that a result answers. */
  callId?: string;
}

export interface CallSorter {
  taskPrompt: string;
  isAuxiliary(request: Json): boolean;
}

/** Takes the prompt as the harness sent it, before any stored history is added. */
export function questionOf(request: Json, prompt: Prompt, { taskPrompt, isAuxiliary }: CallSorter): Question {
  const { messages, tools, continues } = prompt;
  const role = isAuxiliary(request) ? "auxiliary" : isHousekeeping(prompt, taskPrompt) ? "housekeeping" : "work";
  const replies = messages.filter((message) => message.role === "assistant");
  const turn = latestTurn(messages);
  const results = turn.flatMap(({ parts }) => partsOf(parts, "result"));
  const follows = continues ?? gistOf(replies.at(-1));
  const callIds = partsOf(replies.at(-1)?.parts ?? [], "call").map(({ id }) => id);
  // Tools that ran at once may report in any order.
  results.sort((a, b) => callIds.indexOf(a.id) - callIds.indexOf(b.id));
  const names = tools.map(({ name }) => name).sort();
  return {
    role,
    place: digestOf([role, role === "auxiliary" && request.model, tools.length > 0, follows]),
    position: replies.length,
    opensThread: !follows,
    callIds: callIds.join(),
    opening: textOf(messages.find(({ role }) => role === "user")?.parts ?? []),
    inputs: [
      { kind: "system prompt", text: textFrom("system", messages) },
      { kind: "list of tools", text: names.join("\n") },
      { kind: "message", text: shown(turn.flatMap(({ role, parts }) => (role === "user" ? parts : []))) },
      ...results.map(({ id, content, failed }): Input => {
        return { kind: "result", callId: id, text: `${failed ? "[failed]\n" : ""}${shown(content)}` };
      }),
    ],
  };
}

export function embeddingQuestion({ model, input }: Json): Question {
  const inputs: Input[] = [{ kind: "message", text: [input].flat().join("\n") }];
  return {
    role: "auxiliary",
    place: digestOf(["embeddings", model]),
    position: 0,
    opensThread: true,
    callIds: "",
    opening: "",
    inputs,
  };
}

/** Without ids, which a harness may make up, or digits, since it may put a dated note in the model's mouth. */
function gistOf(reply: Message | undefined): string {
  if (!reply) return "";
  const calls = partsOf(reply.parts, "call").map((call) => call.name + call.arguments);
  return `>${calls.join() || textOf(reply.parts).replace(/\d+/g, "")}`;
}

/** Two screenshots of one page are rarely the same bytes, so an image counts only by being there. */
function shown(parts: readonly Part[]): string {
  return parts
    .flatMap((part) => (part.type === "text" ? part.text : part.type === "image" ? "[image]" : []))
    .join("\n");
}
