const MARKER = /final[ _]answer[*_ ]{0,4}[:：](?:\*\*(?=\s)|__(?=\s))?/gi;

/** What follows a reply's last `FINAL ANSWER:`, which may be in bold. Nothing if it has no such marker. */
export function afterFinalAnswer(reply: string): string | undefined {
  const last = [...reply.matchAll(MARKER)].at(-1);
  return last && reply.slice(last.index + last[0].length).trim();
}

/** Markdown's bold and code marks around a whole answer are not part of it. */
export function withoutEmphasis(answer: string): string {
  return answer
    .trim()
    .replace(/^\*\*|\*\*\.?$/g, "")
    .replace(/^`([^`]+)`$/, "$1")
    .trim();
}
