import { paramsOf } from "../../catalog/models/credentials.ts";
import type { RemoteModel } from "../../catalog/models/model.ts";
import { type Json, objectOf, objectsOf, stringOf } from "../../support/json.ts";
import type { MediaRule } from "../protocols/history.ts";
import type { Drop, Protocol } from "../protocols/protocol.ts";

export interface RequestRules {
  /** Whether the provider may reach the web on the agent's behalf. */
  webAccess: boolean;
  drop: Drop;
}

const IMAGE_NOTE = "[An image was left out: this model cannot see images.]";
const LINK_NOTE = "[A linked file was left out: this task has no web access.]";
const WEB_TOOL = /web_?search|web_?fetch|google_?(search|maps)|ai_?search|x_search|browser_search|url_?context|^mcp/i;
const WEB_FIELDS = ["web_search_options", "search_parameters", "enable_search", "plugins", "mcp_servers"];
/** Through these a router would answer with another model than the unit's. */
const ROUTING_FIELDS = ["models", "fallbacks"];

/** A request in the provider's protocol, with the model's entry and the task's rules imposed on it. */
export function outgoingBody(
  request: Json,
  protocol: Protocol,
  model: RemoteModel,
  { webAccess, drop }: RequestRules,
): Json {
  const body: Json = { ...request, model: model.model };
  const { field: historyField, withMedia } = protocol.history;
  for (const field of webAccess ? ROUTING_FIELDS : [...ROUTING_FIELDS, ...WEB_FIELDS]) {
    if (body[field]) drop(`field ${field}`);
    delete body[field];
  }
  if (!webAccess) removeWebTools(body, drop);
  const history = body[historyField];
  if (Array.isArray(history) && !(webAccess && model.images)) {
    const leftOut: MediaRule = ({ isImage, isLink }) => {
      const isUnseen = isImage && !model.images;
      if (!isUnseen && (webAccess || !isLink)) return undefined;
      drop(isUnseen ? "content image" : "content at a web address");
      return isUnseen ? IMAGE_NOTE : LINK_NOTE;
    };
    body[historyField] = objectsOf(history).map((given) => {
      const item = withMedia(given, leftOut);
      // Responses lets a conversation add tools as it goes.
      if (webAccess || !Array.isArray(item.tools)) return item;
      return { ...item, tools: withoutWebTools(objectsOf(item.tools), drop) };
    });
  }
  protocol.applySettings(body, model);
  return withParams(body, paramsOf(model));
}

/** The fields that an entry sets in every request. */
export function imposedBy(model: RemoteModel, protocol: Protocol): Json {
  const body: Json = {};
  protocol.applySettings(body, model);
  return withParams(body, model.params);
}

export function withParams(body: Json, params: Json): Json {
  const fields = Object.entries({ ...body, ...params });
  return Object.fromEntries(fields.filter(([field]) => params[field] !== null));
}

function removeWebTools(body: Json, drop: Drop): void {
  const tools = objectsOf(body.tools);
  const kept = withoutWebTools(tools, drop);
  const hosted = tools.filter((tool) => !kept.includes(tool));
  if (hosted.length === 0) return;
  const choice = objectOf(body.tool_choice);
  const choseHosted = hosted.some((tool) => tool.type === choice.type || (tool.name && tool.name === choice.name));
  if (choseHosted || kept.length === 0) delete body.tool_choice;
  if (kept.length === 0) delete body.parallel_tool_calls;
  body.tools = kept.length > 0 ? kept : undefined;
}

function withoutWebTools(tools: Json[], drop: Drop): Json[] {
  return tools.filter((tool) => {
    const kind = stringOf(tool.type) || (tool.name ? "" : Object.keys(tool).join());
    const isHosted = WEB_TOOL.test(kind);
    if (isHosted) drop(`tool ${kind}`);
    return !isHosted;
  });
}
