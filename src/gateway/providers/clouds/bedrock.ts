import { awsRegionOf } from "../../../catalog/models/access-fields.ts";
import { bearer } from "../../protocols/openai.ts";
import { BETA_HEADER, betasIn } from "../betas.ts";
import { type Cloud, withVersionInBody } from "./cloud.ts";

const SUBSTITUTE_STATUSES: [RegExp, number][] = [
  [/^ServiceQuotaExceededException/, 429],
  [/^Model(Stream)?ErrorException/, 502],
];

export const BEDROCK: Cloud = {
  remedy: "Run `aws sso login` and export AWS_PROFILE, or export AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
  async logIn({ base_url }) {
    const { logIn } = await import("./logins/aws.ts");
    return logIn(isMantle(base_url) ? "bedrock-mantle" : "bedrock", awsRegionOf(base_url) ?? "");
  },
  keyHeaders: bearer,

  forClaude(request, model) {
    if (request.url.pathname.endsWith("/anthropic/v1/messages")) return request;
    const { headers, body } = withVersionInBody(request, "bedrock-2023-05-31");
    const { [BETA_HEADER]: betas, ...others } = headers;
    const { stream, ...fields } = body;
    const url = new URL(request.url);
    const path = invokePath(model.model) + (stream ? "-with-response-stream" : "");
    url.pathname = url.pathname.replace(/\/v1\/messages$/, () => path);
    return { url, headers: others, body: { ...(betas && { anthropic_beta: betasIn(betas) }), ...fields } };
  },

  async eventDecoder(contentType) {
    if (!contentType.includes("vnd.amazon.eventstream")) return undefined;
    return (await import("./bedrock-events.ts")).serverEventsOf;
  },

  statusOf(status, headers) {
    return SUBSTITUTE_STATUSES.find(([type]) => type.test(`${headers["x-amzn-errortype"]}`))?.[1] ?? status;
  },
};

/** Bedrock's second service, which speaks Anthropic's and OpenAI's protocols as they are. */
export function isMantle(address: string): boolean {
  return address.includes("bedrock-mantle");
}

/** A model's name may be an ARN, with slashes of its own. */
export function invokePath(model: string): string {
  return `/model/${encodeURIComponent(model)}/invoke`;
}
