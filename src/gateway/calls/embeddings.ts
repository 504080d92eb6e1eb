import { hash } from "node:crypto";
import PQueue from "p-queue";
import { apiKeyOf, paramsOf } from "../../catalog/models/credentials.ts";
import type { Model, RemoteModel } from "../../catalog/models/model.ts";
import { type Json, numberOf, objectOf, parseJson, stringOf, stringsOf } from "../../support/json.ts";
import type { Tokens } from "../protocols/conversation.ts";
import { bearer } from "../protocols/openai.ts";
import { below, tokenCount } from "../protocols/protocol.ts";
import { type Embedder, embedderOf } from "../providers/embedders.ts";
import { withParams } from "../providers/outgoing.ts";
import { type Provider, type ProviderRequest, readAll } from "../providers/provider.ts";
import type { FinishedCall } from "../record/recorder.ts";
import { estimateTokens, priced, totalUsage, UNKNOWN_TOKENS } from "../record/usage.ts";
import { embeddingQuestion } from "../replay/question.ts";
import { CallFailure, isRejection } from "./call-failure.ts";
import type { ModelCalls } from "./model-calls.ts";

const TEXTS_AT_ONCE = 8;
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

interface Embedded {
  response: string;
  inputTokens: number | null;
}

async function embed(
  request: Json,
  model: Model,
  provider: Provider,
  options: Pick<ProviderRequest, "signal" | "clock" | "mayRetry">,
): Promise<{ response: string; tokens: Tokens }> {
  const { response, inputTokens } =
    model.api === "scripted"
      ? scriptedEmbeddings(request, model.name)
      : await withBlame(request.input, (input) => embedRemotely({ ...request, input }, model, provider, options));
  return { response, tokens: { ...UNKNOWN_TOKENS, inputTokens, outputTokens: 0 } };
}

/** It is the agent's input that was refused only if the provider takes one word, and then refuses that input again. */
async function withBlame(input: unknown, send: (input: unknown) => Promise<Embedded>): Promise<Embedded> {
  try {
    return await send(input);
  } catch (failure) {
    if (!isRejection(failure) || failure.culprit === "harness") throw failure;
  }
  await send("OK");
  return send(input).catch((again) => {
    throw isRejection(again) ? again.with({ culprit: "agent" }) : again;
  });
}

async function embedRemotely(
  request: Json,
  model: RemoteModel,
  provider: Provider,
  options: Pick<ProviderRequest, "signal" | "clock" | "mayRetry">,
): Promise<Embedded> {
  const embedder = embedderOf(model);
  const post = async (url: URL, body: Json, input: unknown, read: Embedder["read"]) => {
    let reply: { response: string; values: unknown[]; inputTokens: number | null } | undefined;
    await provider.send({
      ...options,
      model,
      url,
      headers: (embedder?.headers ?? bearer)(apiKeyOf(model)),
      body: withParams(body, paramsOf(model)),
      estimatedTokens: tokensIn({ input }),
      read: async (text) => {
        const response = provider.scrub(await readAll(text));
        const { values, tokens } = read(objectOf(parseJson(response)));
        if (!Array.isArray(values)) throw new CallFailure("broken", 502, "its reply holds no embeddings");
        reply = { response, values, inputTokens: tokenCount(tokens) };
        return reply.inputTokens ?? undefined;
      },
    });
    return reply as NonNullable<typeof reply>;
  };
  if (!embedder) {
    return post(below(model.base_url, "/embeddings"), { ...request, model: model.model }, request.input, (reply) => ({
      values: reply.data,
      tokens: objectOf(reply.usage).prompt_tokens ?? objectOf(reply.usage).total_tokens,
    }));
  }

  const texts = [request.input].flat();
  if (!texts.every((text) => typeof text === "string"))
    throw new CallFailure("rejected", 400, "This embedding model takes only text, and no token ids.", "harness");
  const queue = new PQueue({ concurrency: TEXTS_AT_ONCE });
  const asks = texts.map(
    (text) => () => post(embedder.url, embedder.body(text, request.dimensions), text, embedder.read),
  );
  const replies = await queue.addAll(asks).finally(() => queue.clear());
  const vectors = replies.map(({ values }) => Float32Array.from(values, Number));
  const counts = replies.flatMap(({ inputTokens }) => inputTokens ?? []);
  const inputTokens = counts.length === texts.length ? counts.reduce((sum, count) => sum + count, 0) : null;
  return listOf(vectors, inputTokens, model.model, request);
}

/** As OpenAI's `/embeddings` would give them. */
function listOf(vectors: Float32Array[], inputTokens: number | null, model: string, request: Json): Embedded {
  const data = vectors.map((vector, index) => ({
    object: "embedding",
    index,
    embedding: request.encoding_format === "base64" ? Buffer.from(vector.buffer).toString("base64") : [...vector],
  }));
  const tokens = inputTokens ?? tokensIn(request);
  const usage = { prompt_tokens: tokens, total_tokens: tokens };
  return { response: JSON.stringify({ object: "list", model, data, usage }), inputTokens };
}

/** Equal texts get equal vectors, and that is all the meaning they have. */
function scriptedEmbeddings(request: Json, model: string): Embedded {
  const { input, dimensions } = request;
  const inputs = Array.isArray(input) && typeof input[0] !== "number" ? input : [input];
  const outputLength = numberOf(dimensions) ?? SCRIPTED_DIMENSIONS;
  if (inputs.length > MAX_SCRIPTED_INPUTS || outputLength > MAX_SCRIPTED_DIMENSIONS) {
    const limits = `${MAX_SCRIPTED_INPUTS} inputs and ${MAX_SCRIPTED_DIMENSIONS} dimensions`;
    throw new CallFailure("rejected", 400, `A scripted model embeds at most ${limits}.`);
  }
  const vectors = inputs.map((text) => {
    const bytes = Buffer.from(hash("shake256", JSON.stringify([text]), { outputLength }), "hex");
    return Float32Array.from(bytes, (byte) => (byte < 128 ? -1 : 1) / Math.sqrt(outputLength));
  });
  return listOf(vectors, tokensIn(request), model, request);
}
