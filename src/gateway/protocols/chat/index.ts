import * as openai from "../openai.ts";
import { below, type Protocol, serverEvent } from "../protocol.ts";
import { history } from "./history.ts";
import { remedies } from "./remedies.ts";
import { ChatReader, readReply, streamWriter, writeReply } from "./reply.ts";
import { applySettings, readRequest, writeRequest } from "./request.ts";

const path = "/chat/completions";

export const CHAT: Protocol<"openai-chat"> = {
  api: "openai-chat",
  path,
  route: (asked) => (asked === path ? "call" : undefined),
  address: ({ base_url }) => below(base_url, path),
  headers: openai.bearer,
  variables: openai.variables,
  history,
  remedies,
  readRequest,
  writeRequest,
  applySettings,
  readReply,
  writeReply,
  streamReader: () => new ChatReader(),
  streamWriter,
  writeError: openai.writeError,
  writeStreamError: (failure) => serverEvent(JSON.stringify(openai.writeError(failure))),
};
