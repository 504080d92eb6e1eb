import * as openai from "../openai.ts";
import { below, type Protocol } from "../protocol.ts";
import { history } from "./history.ts";
import { ResponsesReader, readReply } from "./reader.ts";
import { remedies } from "./remedies.ts";
import { applySettings, readRequest, writeRequest } from "./request.ts";
import { streamWriter, writeReply, writeStreamError } from "./writer.ts";

const path = "/responses";

export const RESPONSES: Protocol<"openai-responses"> = {
  api: "openai-responses",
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
  streamReader: () => new ResponsesReader(),
  streamWriter,
  writeError: openai.writeError,
  writeStreamError,
};
