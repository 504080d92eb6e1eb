/** How a key is told from other text, when nothing declares it as one. */

export const REDACTED = "[redacted]";

const SECRET_NAME =
  /(secret|passw(or)?d|passphrase|credentials?|cookie|token|(?<!cache.?)key|signature|authorization|(?<![a-z])(sig|auth|pass|pwd|pat|jwt))(?![a-z])[^a-z]*$/i;
const KEY_START = /^((Bearer|Basic) \S{8,}$|(sk|pk|gsk|hf)[-_]\S{8,}$|AIza\S{16}|eyJ\S{16})/;
const WORD = /[\w+/=.~-]{16,}/g;
const LONG_PIECE = /[a-zA-Z\d]{8,}/g;
const CHANGE_OF_KIND = /\d(?=[a-zA-Z])|[a-zA-Z](?=\d)|[a-z](?=[A-Z])/g;
const MIN_CHANGES = 5;
const MAX_CHARACTERS_PER_CHANGE = 6;

/** By its last word, so `api_key` does and `max_tokens` does not. */
export function namesSecret(name: string): boolean {
  return SECRET_NAME.test(name);
}

export function startsAsKey(text: string): boolean {
  return KEY_START.test(text);
}

/**
 * The long words that go between digits, small letters and capitals as often as drawn ones do. A name such as
 * `qwen3-30b-a3b-fp8` does that too, but only in short pieces.
 */
export function randomWordsIn(text: string): string[] {
  const changesIn = (part: string) => part.match(CHANGE_OF_KIND)?.length ?? 0;
  return (text.match(WORD) ?? []).filter(
    (word) =>
      changesIn(word) >= Math.max(MIN_CHANGES, word.length / MAX_CHARACTERS_PER_CHANGE) &&
      word.match(LONG_PIECE)?.some((piece) => changesIn(piece) > 1),
  );
}

/** For a message that quotes text in which no key is known, such as a file that could not be read. */
export function withoutKeys(message: string): string {
  return message
    .replace(/([\w-]+)[:=](?!\/)[^\s"',]*[^\s"',:]/g, (pair, name) =>
      namesSecret(name) ? `${name}:${REDACTED}` : pair,
    )
    .replace(/[\w+/=~-]{8,}/g, (word) => (startsAsKey(word) || randomWordsIn(word).length > 0 ? REDACTED : word));
}
