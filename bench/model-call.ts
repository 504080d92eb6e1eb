/** A model call as an agent sees it: from inside its sandbox, over the channel and through the gateway. */
import { execa } from "execa";
import { remoteModel } from "../tests/support/agents.ts";
import { Project } from "../tests/support/project.ts";
import { startProvider } from "../tests/support/provider.ts";
import { median, percentile } from "./support/measure.ts";

/** Prints the times of its calls, by conversation size. It also runs on the host, straight against the provider. */
const CLIENT = `
import http.client, json, os, time, urllib.parse
url = urllib.parse.urlparse(os.environ["OPENAI_BASE_URL"])
connection = http.client.HTTPConnection(url.hostname, url.port)
def timed(body):
    start = time.perf_counter()
    connection.request("POST", "/v1/chat/completions", body, {"Content-Type": "application/json"})
    response = connection.getresponse()
    assert response.read() and response.status == 200
    return round(1000 * (time.perf_counter() - start), 2)
def times(turns, calls):
    messages = [{"role": ["user", "assistant"][turn % 2], "content": f"{turn} " + "some words " * 450} for turn in range(turns)]
    body = json.dumps({"model": "any", "messages": messages}).encode()
    return [timed(body) for _ in range(calls)][30:]
print(json.dumps({"5 kB": times(1, 530), "1 MB": times(201, 130)}))
`;

await using provider = await startProvider(() => {
  provider.requests.length = 0;
  return "A reply of some length. ".repeat(10);
});
const project = new Project({
  "models.yaml": { models: { "stand-in": remoteModel(provider.url) } },
  "harnesses/timer/harness.yaml": { run: 'python3 "$MATRIX_HARNESS_DIR/client.py" > times.json' },
  "harnesses/timer/client.py": CLIENT,
  "tasks/t/task.yaml": { prompt: "Time the calls.", checks: [{ file: "times.json", contains: "1 MB" }] },
});
await project.expect(0, "run");
const [{ unit }] = await project.sql("SELECT unit FROM units");
const inside = JSON.parse((await project.expect(0, "show", `${unit}`, "--file", "times.json", "--raw")).stdout);
const direct = JSON.parse((await execa("python3", ["-c", CLIENT], { env: { OPENAI_BASE_URL: provider.url } })).stdout);

console.log("Milliseconds added to a Chat Completions call, over the median of the same call made directly");
const added = (size: string, share: number) =>
  Number((percentile(inside[size], share) - median(direct[size])).toFixed(1));
console.table(
  Object.fromEntries(Object.keys(inside).map((size) => [size, { median: added(size, 0.5), p99: added(size, 0.99) }])),
);
