import { below, type Protocol, serverEvent } from "../protocol.ts";
import { history } from "./history.ts";
import { remedies } from "./remedies.ts";
import { AnthropicReader, readReply, streamWriter, writeError, writeReply } from "./reply.ts";
import { applySettings, headers, readRequest, writeRequest } from "./request.ts";

const path = "/messages";

export const ANTHROPIC: Protocol<"anthropic"> = {
  api: "anthropic",
  path,
  route: (asked) => (asked === path ? "call" : asked === `${path}/count_tokens` ? "count" : undefined),
  // Anthropic's clients add /v1 themselves, so its users write a base URL with or without it.
  address: ({ base_url }) => below(base_url, `/v1${path}`, /(\/v1)?\/*$/),
  headers,
  variables: (origin, key) => ({ ANTHROPIC_BASE_URL: origin, ANTHROPIC_API_KEY: key }),
  history,
  remedies,
  readRequest,
  writeRequest,
  applySettings,
  readReply,
  writeReply,
  streamReader: () => new AnthropicReader(),
  streamWriter,
  writeCount: (input_tokens) => ({ input_tokens }),
  writeError,
  writeStreamError: (failure) => serverEvent(JSON.stringify(writeError(failure)), "error"),
};
