import type { RemoteModel } from "../../catalog/models/model.ts";
import { isObject, type Json, objectOf, objectsOf, stringOf } from "../../support/json.ts";
import type { Drop, Protocol } from "../protocols/protocol.ts";

export interface RequestRules {
  /** Whether the provider may reach the web on the agent's behalf. */
  webAccess: boolean;
  drop: Drop;
}

const IMAGE_TYPES = ["image", "image_url", "input_image"];
const IMAGE_NOTE = "[An image was left out: this model cannot see images.]";
const LINK_NOTE = "[A linked file was left out: this task has no web access.]";
const WEB_TOOL = /web_?search|web_?fetch|google_?search|x_search|browser_search|url_context|^mcp/i;
const WEB_FIELDS = ["web_search_options", "search_parameters", "enable_search", "plugins", "mcp_servers"];
/** Through these a router would answer with another model than the unit's. */
const ROUTING_FIELDS = ["models", "fallbacks"];

/** A request in the provider's protocol, with the model's entry and the task's rules imposed on it. */
export function outgoingBody(
  request: Json,
  protocol: Protocol,
  model: RemoteModel,
  { webAccess, drop }: RequestRules,
  notice?: string,
): Json {
  const body: Json = { ...request, model: model.model };
  const { historyField, textType } = protocol;
  for (const field of webAccess ? ROUTING_FIELDS : [...ROUTING_FIELDS, ...WEB_FIELDS]) {
    if (body[field]) drop(`field ${field}`);
    delete body[field];
  }
  if (!webAccess) removeWebTools(body, drop);
  body[historyField] = mapParts(body[historyField], (part) => {
    const leftOut = (what: string, text: string) => {
      drop(what);
      return { type: textType, text };
    };
    if (!model.images && IMAGE_TYPES.includes(stringOf(part.type))) return leftOut("content image", IMAGE_NOTE);
    if (webAccess) return part;
    if (isLink(part)) return leftOut("content at a web address", LINK_NOTE);
    // Responses lets a conversation add tools as it goes.
    return Array.isArray(part.tools) ? { ...part, tools: withoutWebTools(objectsOf(part.tools), drop) } : part;
  });
  if (notice) {
    const history = body[historyField];
    const earlier = Array.isArray(history) ? history : [{ role: "user", content: history }];
    body[historyField] = [...earlier, { role: "user", content: notice }];
  }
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

/** An image or file that the provider would fetch. */
function isLink({ image_url, file_url, source }: Json): boolean {
  const addresses = [image_url, objectOf(image_url).url, file_url, objectOf(source).url];
  return addresses.map(stringOf).some((address) => address !== "" && !address.startsWith("data:"));
}

/** Changes each message, and each part within one. */
function mapParts(content: unknown, change: (part: Json) => Json): unknown {
  if (!Array.isArray(content)) return content;
  return content.map((given: unknown) => {
    if (!isObject(given)) return given;
    const part = change(given);
    const field = "output" in part ? "output" : "content";
    return Array.isArray(part[field]) ? { ...part, [field]: mapParts(part[field], change) } : part;
  });
}
