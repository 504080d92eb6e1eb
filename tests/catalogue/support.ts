import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { KNOWN_PROVIDERS } from "../../src/catalog/models/known-providers.ts";
import type { RemoteModel } from "../../src/catalog/models/model.ts";
import { loadModels } from "../../src/catalog/project.ts";
import { judgesWithFacts } from "../../src/run/prepare/model-facts.ts";
import { Project } from "../support/project.ts";

// The developer's own keys and addresses must reach no test.
for (const { keys, urls } of Object.values(KNOWN_PROVIDERS))
  for (const name of [...keys, ...urls]) delete process.env[name];

export function withVariables(variables: Record<string, string>): Disposable {
  Object.assign(process.env, variables);
  return {
    [Symbol.dispose]() {
      for (const name of Object.keys(variables)) delete process.env[name];
    },
  };
}

function catalogOf(name: string, entry?: object) {
  const { path } = new Project({ "models.yaml": { models: entry ? { [name]: entry } : {} } });
  return loadModels(path, { models: [name], judge: [name] });
}

/** A word or an entry as it is defined, for which nothing is looked up or asked. */
export function defined(name: string, entry?: object): RemoteModel {
  return catalogOf(name, entry).judges[0];
}

/** The same as a run would call it. */
export async function completed(name: string, entry?: object): Promise<RemoteModel> {
  return (await judgesWithFacts(catalogOf(name, entry)))[0];
}

export type Routes = Record<string, object | string | ((body: Record<string, unknown>) => object | undefined)>;

/** A stand-in that answers each "METHOD /path" of `routes`, and all else with 404. */
export async function serve(routes: Routes) {
  const asked: string[] = [];
  const keys: (string | undefined)[] = [];
  const server = createServer(async (request, response) => {
    const route = `${request.method} ${request.url}`;
    asked.push(route);
    keys.push(request.headers.authorization);
    const given = routes[route];
    const body = JSON.parse((await text(request)) || "{}");
    const answer = typeof given === "function" ? given(body) : given;
    response.writeHead(answer ? 200 : 404, { "content-type": "application/json" });
    response.end(typeof answer === "string" ? answer : JSON.stringify(answer ?? { error: "not found" }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    origin: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    asked,
    keys,
    [Symbol.dispose]: () => server.close().closeAllConnections(),
  };
}
