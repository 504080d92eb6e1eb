import { apiKeyOf, filled, KEY_HEADERS, logsIn } from "../../catalog/models/credentials.ts";
import { mapAddress } from "../../catalog/models/entry-texts.ts";
import type { RemoteModel } from "../../catalog/models/model.ts";
import { BETA_HEADER, betasIn } from "./betas.ts";
import { AZURE } from "./clouds/azure.ts";
import { BEDROCK } from "./clouds/bedrock.ts";
import type { Cloud } from "./clouds/cloud.ts";
import { Login } from "./clouds/login.ts";
import { VERTEX } from "./clouds/vertex.ts";
import type { Secrets } from "./secrets.ts";
import type { Wire } from "./transport.ts";

const CLOUDS = { azure: AZURE, bedrock: BEDROCK, vertex: VERTEX };

/** How one entry's requests get in: its variables, its headers, and its cloud's addresses and credentials. */
export class Entrance {
  readonly cloud: Cloud | undefined;
  readonly login: Login | undefined;
  readonly #model: RemoteModel;

  constructor(model: RemoteModel, secrets: Secrets) {
    this.#model = model;
    this.cloud = model.cloud && CLOUDS[model.cloud];
    this.login = this.cloud && logsIn(model) ? new Login(model, this.cloud, secrets) : undefined;
  }

  prepare(request: Wire): Wire {
    const [cloud, model] = [this.cloud, this.#model];
    if (!cloud) return withEntry(request, model);
    const key = apiKeyOf(model);
    const others = Object.entries(request.headers).filter(([name]) => !KEY_HEADERS.includes(name));
    const headers = { ...Object.fromEntries(others), ...(key && cloud.keyHeaders(key, model)) };
    const wire = withEntry({ ...request, headers }, model);
    return cloud.forClaude && wire.url.pathname.endsWith("/messages") ? cloud.forClaude(wire, model) : wire;
  }
}

/** A request with the entry's headers, and with values for the variables in its address. */
export function withEntry({ url, headers, body }: Wire, model: RemoteModel): Wire {
  const address = url.search ? new URL(mapAddress(url.href, filled)) : url;
  return { url: address, headers: withHeaders(headers, model.headers), body };
}

function withHeaders(given: Record<string, string>, own: RemoteModel["headers"] = {}): Record<string, string> {
  const headers = new Map(Object.entries(given));
  for (const [written, text] of Object.entries(own)) {
    const name = written.toLowerCase();
    if (text === null) {
      headers.delete(name);
      continue;
    }
    const value = filled({ place: "headers", keys: [], name, text });
    // A harness's request depends on the betas that it asks for.
    headers.set(name, name === BETA_HEADER ? betasIn(`${given[name] ?? ""},${value}`).join() : value);
  }
  return Object.fromEntries(headers);
}
