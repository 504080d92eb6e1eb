/**
 * A stand-in for Azure, Bedrock and Vertex and for their token services, on loopback. It takes only what the makers'
 * clients send (`openai`, `@anthropic-ai/{bedrock,vertex,foundry}-sdk` and `@google/genai`), checks signatures without
 * the AWS SDK, and lets its credentials expire.
 */
import assert from "node:assert/strict";
import { createHmac, hash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { chmodSync, readFileSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { createServer as createTlsServer } from "node:https";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { crc32 } from "node:zlib";
import type { Json } from "../../src/support/json.ts";
import { Project } from "../support/project.ts";
import { type Handler, startProvider } from "../support/provider.ts";
import { respond } from "./support.ts";

export const HOUR_MS = 3_600_000;
export const REGION = "eu-west-1";
export const CLOUD_KEY = "cloud-key-5Xq8Zr2Lw9";
export const CLIENT_SECRET = "client~Secret7Hq2Vn8Kd4";
export const VERTEX_PATH = "/v1/projects/evals/locations/global";
const AI_SCOPE = "https://ai.azure.com";
const OLDER_SCOPE = "https://cognitiveservices.azure.com";
const GOOGLE_SCOPE = "https://www.googleapis.com/auth/cloud-platform";
const TAKEN_BETAS = ["interleaved-thinking-2025-05-14", "context-management-2025-06-27", "own-2027-01-01"];

interface Issued {
  token: string;
  scope: string;
  expiresAt: number;
  /** On AWS. */
  id: string;
  secret: string;
}

interface Call {
  path: string;
  query: URLSearchParams;
  headers: IncomingMessage["headers"];
  body: Json;
  bytes: Buffer;
}

class Refusal extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

function need(condition: unknown, status: number, message: string): asserts condition {
  if (!condition) throw new Refusal(status, message);
}

/** One frame of AWS's event stream: two lengths, a checksum, headers, the payload and a checksum. */
export function awsFrame(headers: Record<string, string>, payload: object): Buffer {
  const number = (value: number, bytes = 4) => Buffer.from(value.toString(16).padStart(bytes * 2, "0"), "hex");
  const head = Buffer.concat(
    Object.entries(headers).flatMap(([name, value]) => [
      number(name.length, 1),
      Buffer.from(name),
      number(7, 1),
      number(value.length, 2),
      Buffer.from(value),
    ]),
  );
  const body = Buffer.from(JSON.stringify(payload));
  const prelude = Buffer.concat([number(16 + head.length + body.length), number(head.length)]);
  const message = Buffer.concat([prelude, number(crc32(prelude)), head, body]);
  return Buffer.concat([message, number(crc32(message))]);
}

export class CloudStandIn implements AsyncDisposable {
  url = "";
  /** Answers, in its plain protocol, each call that a cloud has accepted. */
  model: Handler = () => "Done.";
  /** Changes the frames of Bedrock's streams. */
  frames = (frames: Buffer[]) => frames;
  tokenService: "up" | "down" | "silent" = "up";
  readonly issued: Issued[] = [];
  readonly accepted: Call[] = [];
  readonly refused: string[] = [];
  /** Points each library at this server alone, and switches off every step that would look for a metadata address. */
  env: NodeJS.ProcessEnv = {};
  readonly #held = new AsyncDisposableStack();
  #modelUrl = "";

  static async start(): Promise<CloudStandIn> {
    const cloud = new CloudStandIn();
    cloud.#modelUrl = cloud.#held.use(await startProvider((...call) => cloud.model(...call))).url;
    cloud.url = `http://${await cloud.#listen(createServer())}`;
    const folder = new Project({ subject: "the-workload's-own-token" });
    folder.write({
      "google.json": JSON.stringify({
        type: "external_account",
        audience: "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/p/providers/p",
        subject_token_type: "urn:ietf:params:oauth:token-type:jwt",
        token_url: `${cloud.url}/google/token`,
        credential_source: { file: join(folder.path, "subject") },
        quota_project_id: "billed",
      }),
    });
    cloud.env = {
      ...Object.fromEntries(
        Object.keys(process.env)
          .filter(isHostsOwn)
          .map((name) => [name, undefined]),
      ),
      AZURE_TOKEN_CREDENTIALS: "ManagedIdentityCredential",
      IDENTITY_ENDPOINT: `${cloud.url}/azure/identity`,
      IDENTITY_HEADER: CLIENT_SECRET,
      AWS_EC2_METADATA_DISABLED: "true",
      AWS_CONFIG_FILE: join(folder.path, "none"),
      AWS_SHARED_CREDENTIALS_FILE: join(folder.path, "none"),
      AWS_REGION: REGION,
      AWS_ENDPOINT_URL_STS: `${cloud.url}/aws/sts`,
      AWS_ROLE_ARN: "arn:aws:iam::123456789012:role/evals",
      AWS_WEB_IDENTITY_TOKEN_FILE: join(folder.path, "subject"),
      METADATA_SERVER_DETECTION: "none",
      GOOGLE_APPLICATION_CREDENTIALS: join(folder.path, "google.json"),
    };
    return cloud;
  }

  /**
   * The variables for logging in to Azure with a client's secret, which takes TLS. For the tenant `adfs` alone, the
   * library does not ask Microsoft whether it knows the authority.
   */
  async azureAuthority(certificates: string): Promise<Record<string, string>> {
    const [cert, key] = ["engine.pem", "engine-key.pem"].map((name) => readFileSync(join(certificates, name)));
    return {
      AZURE_TOKEN_CREDENTIALS: "EnvironmentCredential",
      AZURE_AUTHORITY_HOST: `https://${await this.#listen(createTlsServer({ cert, key }))}`,
      AZURE_TENANT_ID: "adfs",
      AZURE_CLIENT_ID: "evals",
      AZURE_CLIENT_SECRET: CLIENT_SECRET,
      NODE_EXTRA_CA_CERTS: join(certificates, "ca.pem"),
    };
  }

  /** The variables of a person's own machine after `az login` and `aws sso login`. Its `az` is a stand-in too. */
  workstation(): Record<string, string> {
    const start = `${this.url}/aws/start`;
    const expiresAt = new Date(Date.now() + HOUR_MS).toISOString();
    const home = new Project({
      az: `#!/bin/sh
        curl -sS --noproxy '*' -H "x-identity-header: ${CLIENT_SECRET}" "${this.url}/azure/identity?resource=$6" | sed s/access_token/accessToken/`,
      config: `[profile evals]
        sso_start_url = ${start}
        sso_region = ${REGION}
        sso_account_id = 123456789012
        sso_role_name = evals`,
      [`.aws/sso/cache/${hash("sha1", start)}.json`]: JSON.stringify({ accessToken: CLIENT_SECRET, expiresAt }),
    });
    chmodSync(join(home.path, "az"), 0o755);
    return {
      HOME: home.path,
      PATH: `${home.path}:${process.env.PATH}`,
      AZURE_TOKEN_CREDENTIALS: "AzureCliCredential",
      AWS_PROFILE: "evals",
      AWS_CONFIG_FILE: join(home.path, "config"),
      AWS_ENDPOINT_URL_SSO: `${this.url}/aws/sso`,
      AWS_WEB_IDENTITY_TOKEN_FILE: "",
    };
  }

  revoke(): void {
    for (const credential of this.issued) credential.expiresAt = 0;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#held.disposeAsync();
  }

  async #listen(server: ReturnType<typeof createServer>): Promise<string> {
    server.on("request", (request, response) => this.#serve(request, response));
    await once(server.listen(0, "127.0.0.1"), "listening");
    this.#held.defer(() => server.close().closeAllConnections());
    return `127.0.0.1:${(server.address() as AddressInfo).port}`;
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const [path = "", search] = `${request.url}`.split("?");
    const { headers } = request;
    const bytes = await buffer(request);
    const isJson = headers["content-type"] === "application/json" && bytes.length > 0;
    const body = isJson ? JSON.parse(`${bytes}`) : Object.fromEntries(new URLSearchParams(`${bytes}`));
    const call = { path, query: new URLSearchParams(search), headers, body, bytes };
    const isVertex = path.startsWith(VERTEX_PATH);
    const isAzure = path.startsWith("/foundry/");
    try {
      if (/^\/(azure|adfs|aws|google)\//.test(path)) return this.#issue(call, response);
      const serve = isVertex ? this.#vertex(call) : isAzure ? this.#azure(call) : this.#bedrock(call);
      this.accepted.push(call);
      await serve(response);
    } catch (error) {
      assert.ok(error instanceof Refusal, error as Error);
      const { status, message } = error;
      this.refused.push(message);
      const wrapped = { error: { code: status, message } };
      respond(response, isVertex ? [wrapped] : isAzure ? wrapped : { message }, status);
    }
  }

  #issue({ path, query, headers, body }: Call, response: ServerResponse): undefined {
    if (this.tokenService === "silent") return;
    if (path.endsWith("/openid-configuration")) {
      const issuer = `https://${headers.host}/adfs`;
      const endpoints = { authorization_endpoint: `${issuer}/authorize`, token_endpoint: `${issuer}/token` };
      return respond(response, { issuer, jwks_uri: `${issuer}/keys`, ...endpoints });
    }
    const secret = headers["x-identity-header"] ?? headers["x-amz-sso_bearer_token"] ?? body.client_secret;
    const subject = body.subject_token ?? body.WebIdentityToken;
    if (this.tokenService === "down" || (secret !== CLIENT_SECRET && subject !== "the-workload's-own-token")) {
      const said = `The login was refused. ${secret ?? ""}`;
      if (!path.startsWith("/aws")) return respond(response, { error: "invalid_grant", error_description: said }, 400);
      response
        .writeHead(403)
        .end(`<ErrorResponse><Error><Code>AccessDenied</Code><Message>${said}</Message></Error></ErrorResponse>`);
      return;
    }
    const draw = (bytes: number) => randomBytes(bytes).toString("base64");
    const scope = `${query.get("resource") ?? body.scope ?? "aws"}`.replace(/\/\.default.*/, "");
    const id = `ASIA${randomBytes(8).toString("hex").toUpperCase()}`;
    const issued = { token: draw(90), scope, expiresAt: Date.now() + HOUR_MS, id, secret: draw(30) };
    this.issued.push(issued);
    if (scope !== "aws") {
      const expiry = { expires_in: HOUR_MS / 1000, expires_on: `${Math.floor(issued.expiresAt / 1000)}` };
      return respond(response, { access_token: issued.token, token_type: "Bearer", resource: scope, ...expiry });
    }
    if (path.startsWith("/aws/sso/")) {
      const { secret: secretAccessKey, token: sessionToken, expiresAt: expiration } = issued;
      return respond(response, { roleCredentials: { accessKeyId: id, secretAccessKey, sessionToken, expiration } });
    }
    response.writeHead(200, { "content-type": "text/xml" });
    response.end(`<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>
      <AccessKeyId>${id}</AccessKeyId><SecretAccessKey>${issued.secret}</SecretAccessKey>
      <SessionToken>${issued.token}</SessionToken><Expiration>${new Date(issued.expiresAt).toISOString()}</Expiration>
      </Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`);
  }

  #admit({ headers }: Call, scope: string, keyHeader: string): void {
    const given = ["authorization", "api-key", "x-api-key", "x-goog-api-key"].filter((name) => headers[name]);
    need(given.length === 1, 401, `Expected one credential, but got: ${given}`);
    if (headers[keyHeader] === CLOUD_KEY) return;
    const issued = this.issued.find(({ token }) => headers.authorization === `Bearer ${token}`);
    need(issued?.scope === scope, 401, `Not a token for ${scope}: ${headers[`${given[0]}`]}`);
    need(issued.expiresAt > Date.now(), 401, `The token has expired: ${issued.token}`);
  }

  #azure(call: Call) {
    const { path, query, headers, body } = call;
    const [, form, endpoint = ""] =
      /^\/foundry\/(openai\/v1|openai\/deployments\/\w+|anthropic\/v1)(\/.+)$/.exec(path) ?? [];
    const isDated = form?.includes("deployments");
    need(form && (!isDated || query.has("api-version")), 404, "Resource not found");
    const isClaude = form === "anthropic/v1";
    this.#admit(call, isDated ? OLDER_SCOPE : AI_SCOPE, isClaude ? "x-api-key" : "api-key");
    need(!isClaude || headers["anthropic-version"], 400, "anthropic-version: header is required");
    return this.#relay(endpoint, call, body);
  }

  #vertex(call: Call) {
    const { query, headers, body } = call;
    const path = call.path.slice(VERTEX_PATH.length);
    this.#admit(call, GOOGLE_SCOPE, "x-goog-api-key");
    need(!headers.authorization || headers["x-goog-user-project"] === "billed", 403, "A quota project is required");
    if (path === "/endpoints/openapi/chat/completions") return this.#relay("/chat/completions", call, body);
    const [, publisher, model, method] = /^\/publishers\/(\w+)\/models\/([\w@.-]+):(\w+)$/.exec(path) ?? [];
    need(model && !("model" in body), 400, "model: Extra inputs are not permitted");
    if (publisher === "anthropic") {
      need(method === (body.stream ? "streamRawPredict" : "rawPredict"), 404, `No method ${method}`);
      this.#checkVersion(call, "vertex-2023-10-16");
      const unknown = `${headers["anthropic-beta"] ?? ""}`
        .split(",")
        .filter((beta) => beta && !TAKEN_BETAS.includes(beta));
      need(
        unknown.length === 0,
        400,
        `Unexpected value(s) \`${unknown.join("`, `")}\` for the \`anthropic-beta\` header.`,
      );
      return this.#relay("/messages", call, { ...body, model });
    }
    if (method === "predict") {
      const { instances, parameters } = body as { instances: { content: string }[]; parameters: Json };
      const values = vectorOf(instances[0]?.content, parameters.outputDimensionality);
      return answer({ predictions: [{ embeddings: { values, statistics: { token_count: 3 } } }] });
    }
    if (method === "embedContent") {
      const { content, embedContentConfig } = body as { content: { parts: Json[] }; embedContentConfig: Json };
      const values = vectorOf(content.parts[0]?.text, embedContentConfig.outputDimensionality);
      return answer({ embedding: { values }, usageMetadata: { promptTokenCount: 3 } });
    }
    // As reported in vercel/ai#15891 and pydantic/pydantic-ai#5081.
    const hasIds = /"function(Call|Response)":\{[^{}]*"id":/.test(JSON.stringify(body.contents));
    const unknownId = `Invalid JSON payload received. Unknown name "id" at 'contents[1].parts[0].function_call': Cannot find field.`;
    need(!hasIds || !model.startsWith("gemini-2"), 400, unknownId);
    need(method === (query.get("alt") === "sse" ? "streamGenerateContent" : "generateContent"), 404, `No ${method}`);
    return this.#relay(`/models/${model}:${method}?${query}`, call, body);
  }

  #bedrock(call: Call) {
    const { path, headers, body } = call;
    const isMantle = path.startsWith("/bedrock-mantle/");
    need(!headers["x-api-key"], 403, "Authorization header is missing");
    if (headers.authorization !== `Bearer ${CLOUD_KEY}`) this.#verify(call, isMantle ? "bedrock-mantle" : "bedrock");
    const [, endpoint] = /^(?:\/bedrock-mantle\/anthropic|(?:\/bedrock-mantle)?\/openai)\/v1(\/.+)$/.exec(path) ?? [];
    if (endpoint && endpoint !== "/embeddings") return this.#relay(endpoint, call, body);
    const [, name, streams] = /^\/model\/([^/]+)\/invoke(-with-response-stream)?$/.exec(path) ?? [];
    need(name, 404, "UnknownOperationException");
    const model = decodeURIComponent(name);
    for (const field of ["model", "stream"]) need(!(field in body), 400, `${field}: Extra inputs are not permitted`);
    if (model.startsWith("amazon.titan-embed"))
      return answer({ embedding: vectorOf(body.inputText, body.dimensions), inputTextTokenCount: 3 });
    if (model.startsWith("cohere.embed")) {
      need(body.input_type, 400, "required key [input_type] not found");
      return answer({
        embeddings: { float: (body.texts as string[]).map((text) => vectorOf(text, body.output_dimension)) },
      });
    }
    this.#checkVersion(call, "bedrock-2023-05-31");
    need(
      ((body.anthropic_beta ?? []) as string[]).every((beta) => TAKEN_BETAS.includes(beta)),
      400,
      "invalid beta flag",
    );
    return this.#relay("/messages", call, { ...body, model, stream: Boolean(streams) }, Boolean(streams));
  }

  #checkVersion({ body, headers }: Call, own: string): void {
    need([own, "2026-10-21"].includes(`${body.anthropic_version}`), 400, "Invalid API version");
    need(!headers["anthropic-version"], 400, "The version belongs in the body");
    need(
      !JSON.stringify(body).includes('"scope"'),
      400,
      "system.0.cache_control.ephemeral.scope: Extra inputs are not permitted",
    );
  }

  /** Signature Version 4, from the bytes that arrived. */
  #verify({ path, query, headers, bytes }: Call, service: string): void {
    const [, id, signed = "", signature] =
      /^AWS4-HMAC-SHA256 Credential=(\w+)\/\S+, SignedHeaders=(\S+), Signature=(\w+)$/.exec(
        `${headers.authorization}`,
      ) ?? [];
    const issued = this.issued.find((each) => each.id === id && each.token === headers["x-amz-security-token"]);
    need(issued, 403, "The security token included in the request is invalid.");
    need(issued.expiresAt > Date.now(), 403, `The security token included in the request is expired: ${issued.token}`);
    const date = `${headers["x-amz-date"]}`;
    const signedAt = Date.parse(date.replace(/(....)(..)(..)T(..)(..)/, "$1-$2-$3T$4:$5:"));
    need(Math.abs(Date.now() - signedAt) < 300_000, 403, "Signature expired");
    const names = signed.split(";");
    need(
      ["host", "x-amz-date", "x-amz-security-token"].every((name) => names.includes(name)),
      403,
      "Unsigned header",
    );
    const coded = (text: string) =>
      encodeURIComponent(text).replace(/[!'()*]/g, (sign) => `%${sign.charCodeAt(0).toString(16).toUpperCase()}`);
    const canonical = [
      "POST",
      path.split("/").map(coded).join("/"),
      [...query]
        .map((pair) => pair.map(coded).join("="))
        .sort()
        .join("&"),
      names.map((name) => `${name}:${`${headers[name]}`.replace(/\s+/g, " ")}\n`).join(""),
      signed,
      hash("sha256", bytes),
    ].join("\n");
    const scope = [date.slice(0, 8), REGION, service, "aws4_request"];
    const steps = [...scope, ["AWS4-HMAC-SHA256", date, scope.join("/"), hash("sha256", canonical)].join("\n")];
    const key = steps.reduce<Buffer>(
      (key, text) => createHmac("sha256", key).update(text).digest(),
      Buffer.from(`AWS4${issued.secret}`),
    );
    need(
      key.toString("hex") === signature,
      403,
      `The signature does not match. The request should have been ${canonical}`,
    );
  }

  #relay(endpoint: string, { headers }: Call, body: Json, isFramed = false) {
    return async (response: ServerResponse) => {
      const credential = `${headers["x-amz-security-token"] ?? headers.authorization}`;
      const init = { method: "POST", headers: { credential }, body: JSON.stringify(body) };
      const reply = await fetch(this.#modelUrl + endpoint, init);
      const text = await reply.text();
      if (!isFramed || !reply.ok) {
        response.writeHead(
          reply.status,
          Object.fromEntries(reply.headers.entries().filter(([name]) => /^(content-type|x-)/.test(name))),
        );
        return void response.end(text);
      }
      const frames = [...text.matchAll(/^data: (.*)$/gm)].map(([, data = ""]) =>
        awsFrame(
          { ":message-type": "event", ":event-type": "chunk" },
          { bytes: Buffer.from(data).toString("base64"), p: "abc" },
        ),
      );
      const bytes = Buffer.concat(this.frames(frames));
      response.writeHead(200, { "content-type": "application/vnd.amazon.eventstream" });
      for (let at = 0; at < bytes.length; at += 97) response.write(bytes.subarray(at, at + 97));
      response.end();
    };
  }
}

/** What could lead a library to the real credentials of whoever runs the tests, or through their proxy. */
function isHostsOwn(variable: string): boolean {
  return /^(AWS|AZURE|GOOGLE|GCE|GCLOUD|IDENTITY|MSI|IMDS|MSAL|CLOUDSDK)_|^(REGION_NAME|https?_proxy)$/i.test(variable);
}

function answer(body: object) {
  return async (response: ServerResponse) => respond(response, body);
}

/** The text's length, as often as was asked for. */
function vectorOf(text: unknown, dimensions: unknown): number[] {
  need(typeof text === "string" && typeof dimensions === "number", 400, "Malformed input request");
  return Array(dimensions).fill(text.length);
}
