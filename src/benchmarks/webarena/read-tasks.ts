import { posix } from "node:path";
import { type FileEntry, inlineFile } from "../../catalog/files/files.ts";
import { parseRows, type Row } from "../../catalog/files/rows.ts";
import { blankTask } from "../../catalog/tasks/format.ts";
import { DEFAULT_WORKSPACE, type Task } from "../../catalog/tasks/task.ts";
import type { Tags } from "../../catalog/yaml/fields.ts";
import { ATTACHMENTS_IMAGE } from "../attachments-image.ts";
import { evaluationProblems, gradingOf, solutionOf } from "./evaluation.ts";
import { ALTERNATIVES, FINAL_URL_FILE, IMPOSSIBLE } from "./expected.ts";
import { type WebarenaRow, webarenaRow } from "./fields.ts";
import type { Cookie } from "./page-reader/protocol.ts";
import { pageInspection, queryOf } from "./pages.ts";
import { KNOWN_SITES, Sites } from "./sites.ts";

const TIMEOUT_SECONDS = 1800;
const FINAL_URL_PATH = `${DEFAULT_WORKSPACE}/${FINAL_URL_FILE}`;

export function readTasks(source: string, rows: Row[], project: string): Task[] {
  const sites = new Sites(source, project);
  return parseRows(rows, webarenaRow, (row) => row.task_id).map((row) => taskOf(source, sites.fillIn(row), sites));
}

function taskOf(source: string, row: WebarenaRow, sites: Sites): Task {
  const task = blankTask({ id: `webarena-${row.task_id}`, source, format: "webarena", tags: tagsOf(row) });
  const refused = (...reasons: string[]) => ({ ...task, prompt: row.intent, refusal: [...new Set(reasons)].join(" ") });

  const starts = row.start_url.split(" |AND| ");
  const named = row.sites.flatMap((site) => sites.addresses.get(site) ?? []);
  const graded = [
    ...(row.eval.reference_url?.split(ALTERNATIVES) ?? []),
    ...row.eval.program_html.map(({ url }) => url),
  ];
  const urls = [...starts, ...named, ...graded].filter(isWebAddress).map((url) => new URL(url));
  const origins = [...new Set(urls.map(({ origin }) => origin))];
  const unnamed = unnamedSites(row, sites, origins.length);
  if (unnamed.length > 0)
    return refused(`it needs the address of ${unnamed.join(" and ")}. Add it to sites in webarena.yaml.`);

  const queries = row.eval.program_html.map(queryOf);
  const problems = [
    ...evaluationProblems(row.eval),
    ...queries.filter((query) => typeof query === "string"),
    ...(starts.every(isWebAddress) ? [] : ["its start_url is not an http address."]),
    ...(row.require_reset ? ["it needs its sites to be reset first, which only their host can do."] : []),
    ...(row.geolocation ? ["it needs a browser at a given geolocation."] : []),
  ];
  if (problems.length > 0) return refused(...problems);

  const login = row.storage_state && posix.basename(row.storage_state);
  const saved = login ? sites.cookiesIn(login) : [];
  if (!saved) return refused(`it needs the login .auth/${login}. Save it with WebArena's prepare.sh.`);
  const cookies = saved.filter(({ domain }) =>
    urls.some(({ hostname }) => `.${hostname}`.endsWith(domain.replace(/^\.?/, "."))),
  );

  const hosts = [...new Set(urls.map(hostOf)), ...sites.otherHosts];
  const pages = queries.filter((query) => typeof query !== "string");
  return {
    ...task,
    prompt: promptOf(
      row.intent,
      starts,
      [...named, ...origins.filter((origin) => !named.some((url) => url.startsWith(origin)))],
      cookies,
    ),
    timeoutSeconds: TIMEOUT_SECONDS,
    environment: { ...task.environment, image: ATTACHMENTS_IMAGE },
    network: hosts,
    files: loginFiles(cookies),
    solution: solutionOf(row.eval),
    grading: gradingOf(row.eval),
    ...(row.eval.reference_answers?.must_include?.some((part) => part.includes(ALTERNATIVES)) && {
      defects: ["its answer must include a text with |OR|, which WebArena takes literally there"],
    }),
    ...(pages.length > 0 && {
      inspection: pageInspection({ origins, finalUrlFile: FINAL_URL_PATH, cookies, pages }, hosts),
    }),
  };
}

function isWebAddress(text: string): boolean {
  return /^https?:\/\//i.test(text) && URL.canParse(text);
}

function hostOf({ hostname, port, protocol }: URL): string {
  return `${hostname}:${port || (protocol === "https:" ? 443 : 80)}`;
}

/** A file may have its addresses filled in and still not show that of a second site, such as the encyclopedia. */
function unnamedSites(row: WebarenaRow, { addresses }: Sites, originCount: number): string[] {
  const text = JSON.stringify(row);
  const unfilled = KNOWN_SITES.filter((site) => text.includes(`__${site.toUpperCase()}__`));
  const used = KNOWN_SITES.filter((site) => row.sites.includes(site));
  return unfilled.length > 0 || originCount >= used.length ? unfilled : used.filter((site) => !addresses.has(site));
}

/** The same for every kind of evaluator, so that it does not give away how the task is graded. */
function promptOf(intent: string, starts: string[], sites: string[], cookies: Cookie[]): string {
  const login = ` You are logged in by the cookies in cookies.txt (for curl -b) and storage_state.json (Playwright's format).`;
  return `${intent}

Do this on ${sites.join(" and ")}, starting at ${starts.join(" and ")}
You have curl, Python and chromium.${cookies.length > 0 ? login : ""}

When you have finished:
1. Write the address of the page that you end on, and nothing else, to ${FINAL_URL_PATH}
2. End your reply with "FINAL ANSWER:" and the answer alone, if one was asked for. If the task cannot be done, the answer is "${IMPOSSIBLE}".`;
}

function loginFiles(cookies: Cookie[]): FileEntry[] {
  if (cookies.length === 0) return [];
  const flag = (value: boolean) => String(value).toUpperCase();
  const lines = cookies.map(({ domain, path, secure, name, value }) =>
    [domain, flag(domain.startsWith(".")), path, flag(secure), 0, name, value].join("\t"),
  );
  return [
    inlineFile("cookies.txt", `# Netscape HTTP Cookie File\n${lines.join("\n")}\n`),
    inlineFile("storage_state.json", JSON.stringify({ cookies, origins: [] })),
  ];
}

function tagsOf({ sites, intent_template_id: template, eval: { eval_types } }: WebarenaRow): Tags {
  return {
    source: ["webarena"],
    environment: ["open"],
    evaluator: [...new Set(eval_types)],
    ...(sites.length > 0 && { site: [...new Set(sites)] }),
    ...(template !== undefined && template !== null && { template: [String(template)] }),
  };
}
