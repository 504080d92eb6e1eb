const ANSWER_NAME =
  /(^|\/)\.?(gt|ground[-_ ]?truth|answers?|answer[-_ ]?key|expected([-_ ](answer|output|result)s?)?|solution)(\.[a-z\d]+)?(\/|$)/i;

/** Deeper down, such names belong to the code that the task is about. */
const MAX_DEPTH = 3;

/** Whether a file or its folder is named as answers are, and the prompt does not send the agent there. */
export function isNamedAsAnswer(path: string, prompt: string): boolean {
  const names = path.split("/");
  const [found] = ANSWER_NAME.exec(path) ?? [];
  if (!found || names.length > MAX_DEPTH) return false;
  const folder = found.endsWith("/") ? [found.replace(/^\//, "")] : [];
  return ![names.at(-1) ?? path, ...folder].some((name) => prompt.includes(name));
}
