import OpenAI from "openai";
import type { ChatCompletionMessageParam } from "openai/resources";
import { Agent, fetch } from "undici";
import { CONTINUE, isStuck, orientation, RETHINK, SYSTEM_PROMPT, VERIFY } from "./guidance.ts";
import { listTaskTools } from "./task-tools.ts";
import { type Outcome, Toolbox } from "./tools.ts";

export interface Options {
  orient: boolean;
  manyTools: boolean;
  verify: boolean;
  recover: boolean;
  /** Whether the model can see images. */
  images: boolean;
}

const MAX_SILENCES = 2;

/** Lets the model call tools until it replies without one, and returns that reply. */
export async function solve(prompt: string, model: string, options: Options): Promise<string> {
  const client = patientClient();
  const toolbox = new Toolbox(options, await listTaskTools());
  const messages: ChatCompletionMessageParam[] = [
    { role: "system", content: options.orient ? `${SYSTEM_PROMPT}\n\n${orientation()}` : SYSTEM_PROMPT },
    { role: "user", content: prompt },
  ];
  const say = (content: string) => messages.push({ role: "user", content });
  let sinceAdvice: Outcome[] = [];
  let silences = 0;
  let mustVerify = options.verify;

  for (;;) {
    const { choices } = await client.chat.completions.create({ model, messages, tools: toolbox.definitions });
    const reply = choices[0]?.message;
    const calls = reply?.tool_calls?.filter((call) => call.type === "function") ?? [];
    const text = reply?.content ?? "";
    // Sent back whole, since some providers need their reasoning returned. Most refuse an empty message.
    if (reply && (calls.length > 0 || text.trim())) messages.push(reply);

    if (calls.length > 0) {
      const images = [];
      for (const call of calls) {
        const outcome = await toolbox.use(call.function.name, call.function.arguments);
        messages.push({ role: "tool", tool_call_id: call.id, content: outcome.text });
        if (outcome.imageUrl) images.push({ type: "image_url" as const, image_url: { url: outcome.imageUrl } });
        sinceAdvice.push(outcome);
      }
      // A tool's result cannot hold an image in this protocol.
      if (images.length > 0) messages.push({ role: "user", content: images });
      if (options.recover && isStuck(sinceAdvice)) {
        say(RETHINK);
        sinceAdvice = [];
      }
    } else if (options.recover && !text.trim() && silences++ < MAX_SILENCES) {
      say(CONTINUE);
    } else if (mustVerify) {
      say(VERIFY);
      mustVerify = false;
    } else {
      return text;
    }
  }
}

/** The task's time limit is the only one, and the gateway does the retrying. */
function patientClient(): OpenAI {
  const dispatcher = new Agent({ headersTimeout: 0, bodyTimeout: 0 });
  return new OpenAI({
    maxRetries: 0,
    timeout: 2 ** 31 - 1,
    fetch: fetch as unknown as typeof globalThis.fetch,
    fetchOptions: { dispatcher },
  });
}
