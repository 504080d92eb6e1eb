import { type Cloud, withVersionInBody } from "./cloud.ts";

export const VERTEX: Cloud = {
  remedy: "Run `gcloud auth application-default login`, or export GOOGLE_APPLICATION_CREDENTIALS",
  async logIn({ base_url }) {
    const { logIn } = await import("./logins/google.ts");
    return logIn(/\/projects\/([^/?]+)/.exec(base_url)?.[1] ?? "-");
  },
  keyHeaders: (key) => ({ "x-goog-api-key": key }),

  forClaude(request, model) {
    const url = new URL(request.url);
    const path = modelPath(model.model, request.body.stream ? "streamRawPredict" : "rawPredict");
    url.pathname = url.pathname.replace(/\/v1\/messages$/, () => path);
    return { ...withVersionInBody(request, "vertex-2023-10-16"), url };
  },
};

/** Below a publisher. A version follows the name after an `@`. */
export function modelPath(model: string, method: string): string {
  return `/models/${encodeURIComponent(model).replaceAll("%40", "@")}:${method}`;
}
