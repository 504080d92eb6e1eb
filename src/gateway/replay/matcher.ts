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

/** Finds the recorded call that a new one repeats: by the reply that it follows, then by position, then by content. */
export class Matcher {
  readonly #served: RecordedCall[];
  readonly #unused: Map<string, RecordedCall[]>;

  /** Only the replies of `served` will be given again. The other calls still show what was asked next. */
  constructor(calls: readonly RecordedCall[], served: ReadonlySet<RecordedCall>) {
    this.#served = [...served];
    // A harness that asked again after a failure is given the reply at once.
    const ranked = calls.toSorted((a, b) => Number(served.has(b)) - Number(served.has(a)));
    this.#unused = Map.groupBy(ranked, ({ question }) => question.place);
  }

  find(question: Question): Match | undefined {
    const inThread = this.#unused.get(question.place) ?? [];
    const inPosition = inThread.filter((call) => call.question.position === question.position);
    const candidates = inPosition.length > 0 ? inPosition : inThread;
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
        const word = new RegExp(`(?<![^\\W_])${name}(?![^\\W_])`);
        const user = this.#served.find(({ exchange, question, said }) => {
          return exchange.call >= call.exchange.call && question.role === "work" && word.test(said);
        });
        if (!user) continue;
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

function likeliest<Item>(items: readonly Item[], scoreOf: (item: Item) => number): Item | undefined {
  return items.map((item) => ({ item, score: scoreOf(item) })).sort((a, b) => b.score - a.score)[0]?.item;
}
