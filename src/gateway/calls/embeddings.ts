import { hash } from "node:crypto";
import { apiKeyOf, type Model } from "../../catalog/model.ts";
import { type Json, numberOf, objectOf, parseJson, stringsOf } from "../../support/json.ts";
import type { Tokens } from "../protocols/conversation.ts";
import { bearer } from "../protocols/openai.ts";
import { tokenCount } from "../protocols/protocol.ts";
import { withParams } from "../providers/outgoing.ts";
import { type Provider, type ProviderRequest, readAll } from "../providers/provider.ts";
import { estimateTokens, UNKNOWN_TOKENS } from "../record/usage.ts";
import { CallFailure } from "./call-failure.ts";

const SCRIPTED_DIMENSIONS = 256;
const MAX_SCRIPTED_DIMENSIONS = 8192;
const MAX_SCRIPTED_INPUTS = 2048;

/** Answers a request for OpenAI's `/embeddings`. */
export async function embed(
  request: Json,
  model: Model,
  provider: Provider,
  options: Pick<ProviderRequest, "signal" | "clock" | "mayRetry">,
): Promise<{ response: string; tokens: Tokens }> {
  const estimatedTokens = estimateTokens(stringsOf(request.input).map((text) => ({ type: "text", text })));
  let response = "";
  let inputTokens: number | null = estimatedTokens;
  if (model.api === "scripted") response = JSON.stringify(scriptedEmbeddings(request, model.name, estimatedTokens));
  else {
    const send = (input: unknown) =>
      provider.send({
        ...options,
        model,
        path: "/embeddings",
        headers: bearer(apiKeyOf(model)),
        body: withParams({ ...request, input, model: model.model }, model.params),
        estimatedTokens,
        read: async (text) => {
          response = provider.scrub(await readAll(text));
          const { data, usage } = objectOf(parseJson(response));
          if (!Array.isArray(data)) throw new CallFailure("broken", 502, "its reply holds no embeddings");
          inputTokens = tokenCount(objectOf(usage).prompt_tokens ?? objectOf(usage).total_tokens);
          return inputTokens ?? undefined;
        },
      });
    await send(request.input).catch(async (failure) => {
      if (!(failure instanceof CallFailure && failure.isRejection)) throw failure;
      // It is the agent's input that was refused only if the provider takes one word, and then refuses that input again.
      await send("OK");
      await send(request.input).catch((again) => {
        if (again instanceof CallFailure && again.isRejection) again.culprit = "agent";
        throw again;
      });
    });
  }
  return { response, tokens: { ...UNKNOWN_TOKENS, inputTokens, outputTokens: 0 } };
}

/** Equal texts get equal vectors, and that is all the meaning they have. */
function scriptedEmbeddings({ input, dimensions, encoding_format }: Json, model: string, tokens: number): Json {
  const inputs = Array.isArray(input) && typeof input[0] !== "number" ? input : [input];
  const outputLength = numberOf(dimensions) ?? SCRIPTED_DIMENSIONS;
  if (inputs.length > MAX_SCRIPTED_INPUTS || outputLength > MAX_SCRIPTED_DIMENSIONS) {
    const limits = `${MAX_SCRIPTED_INPUTS} inputs and ${MAX_SCRIPTED_DIMENSIONS} dimensions`;
    throw new CallFailure("rejected", 400, `A scripted model embeds at most ${limits}.`);
  }
  const data = inputs.map((text, index) => {
    const bytes = Buffer.from(hash("shake256", JSON.stringify([text]), { outputLength }), "hex");
    const vector = Float32Array.from(bytes, (byte) => (byte < 128 ? -1 : 1) / Math.sqrt(outputLength));
    const embedding = encoding_format === "base64" ? Buffer.from(vector.buffer).toString("base64") : [...vector];
    return { object: "embedding", index, embedding };
  });
  return { object: "list", model, data, usage: { prompt_tokens: tokens, total_tokens: tokens } };
}
