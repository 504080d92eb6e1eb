import * as openai from "../openai.ts";
import { below, type Protocol } from "../protocol.ts";
import { ResponsesReader, readReply } from "./reader.ts";
import { applySettings, readRequest, writeRequest } from "./request.ts";
import { streamWriter, writeReply, writeStreamError } from "./writer.ts";

const path = "/responses";

export const RESPONSES: Protocol<"openai-responses"> = {
  api: "openai-responses",
  path,
  address: ({ base_url }) => below(base_url, path),
  headers: openai.bearer,
  variables: openai.variables,
  historyField: "input",
  textType: "input_text",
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
