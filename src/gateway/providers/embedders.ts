import type { RemoteModel } from "../../catalog/models/model.ts";
import { type Json, objectOf, objectsOf } from "../../support/json.ts";
import { below } from "../protocols/protocol.ts";
import { PROTOCOLS } from "../protocols/protocols.ts";
import { invokePath, isMantle } from "./clouds/bedrock.ts";
import { modelPath } from "./clouds/vertex.ts";

/** An embedding model that does not speak OpenAI's protocol. Several take one text at a time, so all are given one. */
export interface Embedder {
  url: URL;
  headers?(key: string | undefined): Record<string, string>;
  body(text: string, dimensions: unknown): Json;
  read(reply: Json): { values: unknown; tokens?: unknown };
}

export function embedderOf(entry: RemoteModel): Embedder | undefined {
  const { api, cloud, base_url, model } = entry;
  if (api === "gemini" && !cloud) return geminiApi(entry);
  if (cloud === "bedrock" && !isMantle(base_url)) {
    const url = below(base_url, invokePath(model), /(\/openai)?(\/v1)?\/*$/);
    return { url, ...(model.includes("cohere.") ? COHERE : TITAN) };
  }
  if (cloud !== "vertex" || !/\/publishers\/google\/*(\?|$)/.test(base_url)) return undefined;
  const isGemini = model.includes("gemini");
  return {
    url: below(base_url, modelPath(model, isGemini ? "embedContent" : "predict")),
    ...(isGemini ? VERTEX_GEMINI : VERTEX_TEXT),
  };
}

function geminiApi(entry: RemoteModel): Embedder {
  const { address, headers } = PROTOCOLS.gemini;
  const url = address(entry, {});
  url.pathname = url.pathname.replace(/\w+$/, "batchEmbedContents");
  const model = entry.model.replace(/^(models\/)?/, "models/");
  return {
    url,
    headers: (key) => headers(key, {}, {}),
    body: (text, outputDimensionality) => ({
      requests: [{ model, content: { parts: [{ text }] }, outputDimensionality }],
    }),
    read: ({ embeddings }) => ({ values: objectsOf(embeddings)[0]?.values }),
  };
}

type Format = Omit<Embedder, "url">;

const TITAN: Format = {
  body: (inputText, dimensions) => ({ inputText, dimensions }),
  read: (reply) => ({ values: reply.embedding, tokens: reply.inputTextTokenCount }),
};

const COHERE: Format = {
  body: (text, dimensions) => ({
    texts: [text],
    input_type: "search_document",
    embedding_types: ["float"],
    output_dimension: dimensions,
  }),
  read: ({ embeddings }) => ({ values: [objectOf(embeddings).float].flat()[0] }),
};

const VERTEX_GEMINI: Format = {
  body: (text, outputDimensionality) => ({
    content: { parts: [{ text }] },
    embedContentConfig: { outputDimensionality },
  }),
  read: (reply) => ({
    values: objectOf(reply.embedding).values,
    tokens: objectOf(reply.usageMetadata).promptTokenCount,
  }),
};

const VERTEX_TEXT: Format = {
  body: (content, outputDimensionality) => ({ instances: [{ content }], parameters: { outputDimensionality } }),
  read({ predictions }) {
    const { values, statistics } = objectOf(objectsOf(predictions)[0]?.embeddings);
    return { values, tokens: objectOf(statistics).token_count };
  },
};
