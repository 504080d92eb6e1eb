const HEADING = /^##[ \t]+(prompt|role:[\w.-]+|scene:[\w.-]+|user-persona)[ \t]*$/gim;
const ESCAPED_HEADING = new RegExp(`^\\\\(?=${HEADING.source.slice(1)})`, "gim");

/** The section `## prompt`, or else what precedes the reserved headings. As in BenchFlow, a code fence hides none. */
export function promptIn(body: string): string {
  const [opening = "", ...sections] = body.split(HEADING);
  const title = sections.findIndex((text, index) => index % 2 === 0 && text.toLowerCase() === "prompt");
  return (title < 0 ? opening : (sections[title + 1] ?? "")).trim().replace(ESCAPED_HEADING, "");
}
