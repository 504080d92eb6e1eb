import type { Input, Question } from "./question.ts";
import type { RecordedCall } from "./recorded-calls.ts";
import { type Difference, differenceBetween, excerpts, likeness, namesGone } from "./volatile.ts";

/** A point at which a replay is not what was recorded. */
export interface Divergence extends Difference {
  /** As `matrix show` numbers the recording. 0 is before the first. */
  step: number;
  what: string;
}

export interface Match {
  call: RecordedCall;
  divergences: Divergence[];
}

/** Each narrows the choice if it can, since a harness may rewrite ids or trim its history. */
const SIGNS_OF_ONE_CALL: ((recorded: Question, now: Question) => boolean)[] = [
  (recorded, now) => recorded.position === now.position,
  (recorded, now) => recorded.callIds === now.callIds,
  (recorded, now) => recorded.opening === now.opening,
  (recorded, now) => !differenceBetween(recorded.opening, now.opening),
];

/** Finds the recorded call that a new one repeats: by the reply that it follows, then by position, then by content. */
export class Matcher {
  /** For each word, the last reply to be served that has it. */
  readonly #lastUses = new Map<string, RecordedCall>();
  readonly #unused: Map<string, RecordedCall[]>;

  /** Only the replies of `served` will be given again. The other calls still show what was asked next. */
  constructor(calls: readonly RecordedCall[], served: ReadonlySet<RecordedCall>) {
    for (const call of served) {
      if (call.question.role === "work") for (const word of wordsOf(call.said)) this.#lastUses.set(word, call);
    }
    // A harness that asked again after a failure is given the reply at once.
    const ranked = calls.toSorted((a, b) => Number(served.has(b)) - Number(served.has(a)));
    this.#unused = Map.groupBy(ranked, ({ question }) => question.place);
  }

  find(question: Question): Match | undefined {
    let candidates = this.#unused.get(question.place) ?? [];
    for (const isAlike of SIGNS_OF_ONE_CALL) {
      const alike = candidates.length > 1 ? candidates.filter((call) => isAlike(call.question, question)) : [];
      if (alike.length > 0) candidates = alike;
    }
    const textOf = ({ inputs }: Question) => inputs.map(({ text }) => text).join("\n");
    const text = textOf(question);
    // Parallel calls may differ in nothing but a date or an id, so the very same text comes first.
    const same =
      candidates.find((call) => textOf(call.question) === text) ??
      candidates.find((call) => changesIn(call, question).length === 0);
    const call = same ?? likeliest(candidates, (candidate) => likeness(textOf(candidate.question), text));
    if (!call) return undefined;
    const changes = changesIn(call, question);
    return { call, divergences: changes.length > 0 ? changes : this.#staleNames(call, question) };
  }

  use(call: RecordedCall): void {
    const inThread = this.#unused.get(call.question.place) ?? [];
    inThread.splice(inThread.indexOf(call), 1);
  }

  /** A new temporary name or id is harmless, unless a reply that is yet to come uses the old one. */
  #staleNames(call: RecordedCall, now: Question): Divergence[] {
    return call.question.inputs.flatMap((input, index) => {
      const text = now.inputs[index]?.text ?? "";
      for (const name of namesGone(input.text, text)) {
        const [longest = ""] = wordsOf(name).sort((a, b) => b.length - a.length);
        const user = this.#lastUses.get(longest);
        if (!user || user.exchange.call < call.exchange.call) continue;
        const { step, subject } = describe(call, input, index);
        return {
          step,
          what: `${subject} no longer has ${name}, which step ${user.step} uses`,
          ...excerpts(input.text, text),
        };
      }
      return [];
    });
  }
}

function changesIn(call: RecordedCall, now: Question): Divergence[] {
  const { inputs } = call.question;
  return (inputs.length >= now.inputs.length ? inputs : now.inputs).flatMap((input, index) => {
    const difference = differenceBetween(inputs[index]?.text ?? "[none]", now.inputs[index]?.text ?? "[none]");
    if (!difference) return [];
    const { step, subject } = describe(call, input, index);
    return { step, what: `${subject} differs`, ...difference };
  });
}

/** A result belongs to the step that called the tool, which is where `matrix show` prints it. */
function describe({ origins, question, stepsBefore }: RecordedCall, { kind }: Input, index: number) {
  const origin = origins[index];
  if (question.role === "auxiliary") return { step: stepsBefore, subject: `the ${kind} for an auxiliary model` };
  if (origin) return { step: origin.step, subject: `the result of ${origin.tool}` };
  return { step: stepsBefore + 1, subject: `the ${kind} that the model is given` };
}

function wordsOf(text: string): string[] {
  return text.replaceAll("\\n", " ").match(/[^\W_]+/g) ?? [];
}

function likeliest<Item>(items: readonly Item[], scoreOf: (item: Item) => number): Item | undefined {
  return items.map((item) => ({ item, score: scoreOf(item) })).sort((a, b) => b.score - a.score)[0]?.item;
}
