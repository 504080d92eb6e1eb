import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

/** A task file with these differences from a plain task on the forum. */
export function arenaFile(rows: object[]): string {
  const plain = {
    sites: ["reddit"],
    intent: "Do it.",
    start_url: "__REDDIT__",
    storage_state: null,
    geolocation: null,
  };
  return JSON.stringify(
    rows.map((row, task_id) => ({ task_id, ...plain, ...row })),
    null,
    2,
  );
}

export function answering(reference_answers: object) {
  return { eval: { eval_types: ["string_match"], reference_answers, reference_url: "", program_html: [{ url: "" }] } };
}

export function onPage(url: string, locator: string, required_contents: object = { must_include: ["a"] }, more = {}) {
  return { eval: { eval_types: ["program_html"], program_html: [{ url, locator, required_contents, ...more }] } };
}

/** A forum on loopback. Its posts need a login, and are put on the page by a script once a button is clicked. */
export async function startForum() {
  const posts = new Map<string, string>();
  const requests: string[] = [];
  const server = createServer(async (request, response) => {
    const { method, url = "", headers } = request;
    requests.push(`${method} ${url}`);
    const isMember = headers.cookie === "session=member";
    if (method === "POST" && isMember) posts.set(url, await text(request));
    const post = isMember ? (posts.get(url) ?? "") : "Log in";
    response.writeHead(200, { "content-type": "text/html" });
    response.end(
      `<h1>Knots</h1><p id="post"></p><button onclick='post.textContent = ${JSON.stringify(post)}'>Show</button>`,
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    host,
    url: `http://${host}`,
    requests,
    async [Symbol.asyncDispose]() {
      server.closeAllConnections();
      server.close();
    },
  };
}
