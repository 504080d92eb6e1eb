import { CallFailure } from "../calls/call-failure.ts";
import type { Answer, ModelCall, Upstream } from "../calls/model-call.ts";
import type { ReplyWriter } from "../calls/reply-writer.ts";
import type { Part, Prompt } from "../protocols/conversation.ts";
import { itemsOf } from "../protocols/history.ts";
import type { Probe, RemoteUpstream } from "./remote-model.ts";
import { greeting } from "./variations.ts";

/** No tokenizer packs ordinary text tighter, so a lower count is worth a test. */
const MOST_CHARACTERS_PER_TOKEN = 8;
/** No server's context is smaller than 2,048 tokens, which text of fewer characters seldom fills. */
const SHORTEST_CUT = 4000;
/** Less growth than this is lost in the template's own tokens. */
const LEAST_GROWTH = 200;
/** A test pays for a whole prompt, so a provider that has passed so many is trusted for the rest of the unit. */
const MOST_TESTS = 2;
const FILLER_WORDS = 64;
const FILLER = Array.from({ length: FILLER_WORDS }, (_, index) => index % 10).join(" ");
const TEST_OUTPUT_TOKENS = 16;

interface Counted {
  characters: number;
  tokens: number;
  messages: number;
}

/** Finds out whether a server cuts long prompts in silence, since a model that never saw its task cannot be scored. */
export class WholePrompts implements Upstream {
  readonly #inner: Upstream;
  readonly #remote: RemoteUpstream;
  /** The latest call of each conversation, by the number of its tools. */
  readonly #latest = new Map<number, Counted>();
  #tests = 0;

  constructor(inner: Upstream, remote: RemoteUpstream) {
    this.#inner = inner;
    this.#remote = remote;
  }

  async answer(call: ModelCall, writer: ReplyWriter): Promise<Answer> {
    const answer = await this.#inner.answer(call, writer);
    const tokens = answer.reply.tokens?.inputTokens;
    if (answer.error || !tokens || !this.#isSuspect(call.prompt, tokens)) return answer;
    const wasCut = await this.#wasCut(call, tokens).catch(() => false);
    if (!wasCut) return answer;
    const message = [
      `it cut the prompt in silence, to ${tokens} tokens of about ${call.estimatedInput}.`,
      "Give the server a longer context: on Ollama, set OLLAMA_CONTEXT_LENGTH, or the model's num_ctx.",
      `To score agents within the present one, set \`context_window\` for ${call.model.name} in models.yaml`,
    ];
    return { ...answer, error: new CallFailure("truncated", 400, message.join(" ")) };
  }

  follow(call: ModelCall, answer: Answer): void {
    this.#inner.follow(call, answer);
  }

  /** Whether the count is too low for the text, or has grown too little since the conversation's last call. */
  #isSuspect(prompt: Prompt, tokens: number): boolean {
    const now = { characters: charactersOf(prompt), tokens, messages: prompt.messages.length };
    const before = this.#latest.get(prompt.tools.length);
    this.#latest.set(prompt.tools.length, now);
    if (now.characters < SHORTEST_CUT || this.#tests >= MOST_TESTS) return false;
    if (tokens < now.characters / MOST_CHARACTERS_PER_TOKEN) return true;
    if (!before || before.messages >= now.messages) return false;
    const growth = now.characters - before.characters;
    return growth >= LEAST_GROWTH && tokens - before.tokens < growth / MOST_CHARACTERS_PER_TOKEN;
  }

  /** What is cut is the start of the conversation, so words that are added there go uncounted. */
  async #wasCut(call: ModelCall, tokens: number): Promise<boolean> {
    this.#tests++;
    const { protocol } = this.#remote;
    const probe = this.#remote.probeOf(this.#remote.sentFor(call));
    if ((await this.#count(probe, call.signal)) >= tokens + FILLER_WORDS / 2) return false;
    // Some servers report the same count for every prompt.
    return (await this.#count({ body: greeting(protocol) }, call.signal)) !== tokens;
  }

  async #count(probe: Probe, signal: AbortSignal): Promise<number> {
    const { model, protocol } = this.#remote;
    const { field, withNote } = protocol.history;
    const items = itemsOf(probe.body, protocol.history);
    const first = items.find((item) => protocol.readRequest({ [field]: [item] }).messages[0]?.role === "user");
    if (!first) throw new Error("it has no message to add to");
    const body = { ...probe.body, [field]: items.map((item) => (item === first ? withNote(item, FILLER) : item)) };
    const brief = { ...model, max_output_tokens: TEST_OUTPUT_TOKENS };
    const { answer, failure } = await this.#remote.probe({ ...probe, body, model: brief }, { signal });
    const counted = answer.reply.tokens?.inputTokens;
    if (!counted) throw failure ?? new Error("it was not counted");
    return counted;
  }
}

/** Of what every server shows its model. Reasoning and images are counted in too many ways. */
function charactersOf({ messages, tools }: Prompt): number {
  const lengthOf = (part: Part): number => {
    if (part.type === "result") return part.content.reduce((sum, inner) => sum + lengthOf(inner), 0);
    return part.type === "text" ? part.text.length : part.type === "call" ? part.arguments.length : 0;
  };
  const offered = tools.reduce((sum, { description }) => sum + description.length, 0);
  return messages.flatMap(({ parts }) => parts).reduce((sum, part) => sum + lengthOf(part), offered);
}
