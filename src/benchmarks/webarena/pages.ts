import { describeFile, inlineFile } from "../../catalog/files/files.ts";
import type { Inspection } from "../../catalog/tasks/task.ts";
import { GUEST_DIR } from "../../sandbox/layout.ts";
import { assetPath } from "../../support/paths.ts";
import type { Page } from "./fields.ts";
import { type PageQuery, REQUEST_FILE, type ReadRequest, TEXTS_FILE } from "./page-reader/protocol.ts";

// WebArena evaluates `func:` strings as Python. Here two of them are recognised by their text, and none is evaluated.
const POST_OF_LAST = /^func:\s*reddit_get_post_url\(['"]__last_url__['"]\)$/;
const MEMBER_ROLE = /^func:\s*gitlab_get_project_memeber_role\(__page__, *['"]([\w.-]+)['"]\)$/;
const FORM_STATE = /\.(value|checked|selected(Index|Options)?)\b(?![^()]*["']\s*\))/;

const FOLDER = "/opt/matrix/page-reader";
const SCRIPT = "page-reader.cjs";
const SECONDS_FOR_EACH_PAGE = 150;

/** How to read the page, or why it cannot be read. */
export function queryOf({ url, locator, prep_actions }: Page): PageQuery | string {
  const [, member] = MEMBER_ROLE.exec(locator) ?? [];
  const helper = [POST_OF_LAST.test(url) ? "" : url, member ? "" : locator].find((text) => text.startsWith("func"));
  if (helper)
    return `its evaluator calls the Python function ${/^func:?\s*([\w.]*)/.exec(helper)?.[1]}, which is not run.`;
  if (url === "last" && FORM_STATE.test(locator)) {
    return "it is graded on form fields of the agent's open page, which loading that page again may not restore.";
  }
  if (locator && !member && !/^(\[\.\.\.)?document\./.test(locator))
    return `its locator ${locator} is of no known kind.`;
  if (!/^(last$|func|https?:\/\/)/.test(url)) return `its page ${url} is not an http address.`;
  return {
    url: POST_OF_LAST.test(url) ? "last-post" : url,
    preparations: locator && !member ? prep_actions : [],
    expression: member ? roleOf(member) : locator || "document.documentElement.outerHTML",
  };
}

/** The role in a member's row of GitLab's table of members. */
function roleOf(member: string): string {
  const accounts = `[...document.querySelectorAll("td[data-label='Account'] span.gl-avatar-labeled-sublabel")]`;
  const row = `${accounts}.findIndex((account) => account.outerText === "@${member}")`;
  return `document.querySelectorAll("td.col-max-role span")[${row}].outerText`;
}

/** In a sandbox of its own, where the agent cannot have touched the browser. */
export function pageInspection(request: ReadRequest, hosts: string[]): Inspection {
  return {
    command: `${GUEST_DIR}/bin/matrix-guest ${FOLDER}/${SCRIPT}`,
    files: [describeFile(assetPath("dist", SCRIPT), SCRIPT), inlineFile(REQUEST_FILE, JSON.stringify(request))],
    folder: FOLDER,
    outputs: [TEXTS_FILE],
    timeoutSeconds: SECONDS_FOR_EACH_PAGE * (request.pages.length + 1),
    env: {},
    network: hosts,
    keepsProcesses: false,
    mustSucceed: true,
    apart: { collect: [], artifacts: [{ path: request.finalUrlFile }] },
  };
}
