import type { RemoteModel } from "../../catalog/model.ts";
import { isObject, type Json, objectOf, objectsOf, stringOf } from "../json.ts";
import type { Drop, Protocol } from "../protocols/protocol.ts";

export interface Policy {
  /** Whether the provider may reach the web on the agent's behalf. */
  webAccess: boolean;
  drop: Drop;
}

const IMAGE_TYPES = ["image", "image_url", "input_image"];
const IMAGE_NOTE = "[An image was left out: this model cannot see images.]";
const WEB_TOOL = /web_?search|web_?fetch|google_?search|x_search|browser_search|url_context|^mcp/i;
const WEB_FIELDS = ["web_search_options", "search_parameters", "enable_search", "plugins", "mcp_servers"];
/** Through these a router would answer with another model than the unit's. */
const ROUTING_FIELDS = ["models", "fallbacks"];

/** A request in the provider's protocol, with the model's entry and the task's policy imposed on it. */
export function outgoingBody(
  request: Json,
  protocol: Protocol,
  model: RemoteModel,
  { webAccess, drop }: Policy,
  notice?: string,
): Json {
  const body: Json = { ...request, model: model.model };
  const { historyField, textType } = protocol;
  for (const field of webAccess ? ROUTING_FIELDS : [...ROUTING_FIELDS, ...WEB_FIELDS]) {
    if (body[field]) drop(`field ${field}`);
    delete body[field];
  }
  if (!webAccess) removeWebTools(body, drop);
  if (!model.images) body[historyField] = withoutImages(body[historyField], textType, drop);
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
  const kindOf = (tool: Json) => stringOf(tool.type) || (tool.name ? "" : Object.keys(tool).join());
  const hosted = tools.filter((tool) => WEB_TOOL.test(kindOf(tool)));
  if (hosted.length === 0) return;
  for (const tool of hosted) drop(`tool ${kindOf(tool)}`);
  const kept = tools.filter((tool) => !hosted.includes(tool));
  const choice = objectOf(body.tool_choice);
  const choseHosted = hosted.some((tool) => tool.type === choice.type || (tool.name && tool.name === choice.name));
  if (choseHosted || kept.length === 0) delete body.tool_choice;
  if (kept.length === 0) delete body.parallel_tool_calls;
  body.tools = kept.length > 0 ? kept : undefined;
}

function withoutImages(content: unknown, textType: string, drop: Drop): unknown {
  if (!Array.isArray(content)) return content;
  return content.map((part: unknown) => {
    if (!isObject(part)) return part;
    if (IMAGE_TYPES.includes(stringOf(part.type))) {
      drop("content image");
      return { type: textType, text: IMAGE_NOTE };
    }
    const field = "output" in part ? "output" : "content";
    return { ...part, [field]: withoutImages(part[field], textType, drop) };
  });
}
