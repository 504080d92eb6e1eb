import { hash } from "node:crypto";
import { apiKeyOf } from "../../catalog/models/credentials.ts";
import type { Model } from "../../catalog/models/model.ts";
import { type Json, numberOf, objectOf, parseJson, stringOf, stringsOf } from "../../support/json.ts";
import type { Tokens } from "../protocols/conversation.ts";
import { bearer } from "../protocols/openai.ts";
import { below, tokenCount } from "../protocols/protocol.ts";
import { withParams } from "../providers/outgoing.ts";
import { type Provider, type ProviderRequest, readAll } from "../providers/provider.ts";
import type { FinishedCall } from "../record/recorder.ts";
import { estimateTokens, priced, totalUsage, UNKNOWN_TOKENS } from "../record/usage.ts";
import { embeddingQuestion } from "../replay/question.ts";
import { CallFailure, isRejection } from "./call-failure.ts";
import type { ModelCalls } from "./model-calls.ts";

const SCRIPTED_DIMENSIONS = 256;
const MAX_SCRIPTED_DIMENSIONS = 8192;
const MAX_SCRIPTED_INPUTS = 2048;

/** Answers a request for OpenAI's `/embeddings`. Returns the reply's body, or throws a `CallFailure`. */
export async function serveEmbeddings(request: Json, signal: AbortSignal, unit: ModelCalls): Promise<string> {
  const { routes, recorder, admission, replayer, runBudget, clock } = unit;
  const model = routes.auxiliaryFor(request);
  if (!model) {
    recorder.drop(`embeddings by ${stringOf(request.model)}`);
    throw new CallFailure("rejected", 400, "Name this embedding model under auxiliary_models in harness.yaml.");
  }
  const entry = recorder.begin(true);
  const retried: string[] = [];
  const mayRetry = ({ message }: CallFailure) => retried.push(message) > 0;
  let outcome: Pick<FinishedCall, "status" | "response" | "usage" | "replayed">;
  let failure: CallFailure | undefined;
  try {
    const denial = admission.denial();
    if (denial) throw denial;
    const replayed = await replayer?.take(embeddingQuestion(request), signal);
    const { response, tokens } = replayed
      ? { response: replayed.response, tokens: replayed.spent?.usage ?? UNKNOWN_TOKENS }
      : await runBudget.pay(
          { model, purpose: "agent", estimatedInput: tokensIn(request), signal, clock },
          () => embed(request, model, routes.of(model).provider, { signal, clock, mayRetry }),
          ({ tokens }) => priced(tokens, model).costUsd ?? 0,
        );
    outcome = { status: 200, response, usage: priced(tokens, model), replayed };
    admission.budget.spend(outcome.usage);
  } catch (error) {
    outcome = { status: 0, response: "", usage: totalUsage([]) };
    failure = CallFailure.from(error);
    admission.watch.gaveUp(model, failure);
  }
  recorder.end(entry, {
    path: "/embeddings",
    model: model.name,
    request,
    ...outcome,
    failures: failure ? [...retried, failure.message] : retried,
    retries: retried.length,
    agentMs: clock.elapsedMs,
  });
  admission.stopIfDue();
  if (failure) throw failure;
  return outcome.response;
}

function tokensIn({ input }: Json): number {
  return estimateTokens(stringsOf(input).map((text) => ({ type: "text", text })));
}

async function embed(
  request: Json,
  model: Model,
  provider: Provider,
  options: Pick<ProviderRequest, "signal" | "clock" | "mayRetry">,
): Promise<{ response: string; tokens: Tokens }> {
  const estimatedTokens = tokensIn(request);
  let response = "";
  let inputTokens: number | null = estimatedTokens;
  if (model.api === "scripted") response = JSON.stringify(scriptedEmbeddings(request, model.name, estimatedTokens));
  else {
    const send = (input: unknown) =>
      provider.send({
        ...options,
        model,
        url: below(model.base_url, "/embeddings"),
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
      if (!isRejection(failure)) throw failure;
      // It is the agent's input that was refused only if the provider takes one word, and then refuses that input again.
      await send("OK");
      await send(request.input).catch((again) => {
        throw isRejection(again) ? again.with({ culprit: "agent" }) : again;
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
