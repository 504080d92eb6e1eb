const MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)";
const COLON = "(?::|%3A)";
const EPOCH = /(?<![\d.])(\d{10})(?:\d{3}){0,3}(?:\.\d{1,9})?(?!\d)/g;
const ISO = new RegExp(
  String.raw`(\d{4}-\d\d-\d\d)(?:[T +]|%20)(\d\d)${COLON}(\d\d)(?:${COLON}\d\d(?:[.,]\d{1,9})?)?`,
  "g",
);
/** As in HTTP, and as `date` prints it. */
const WRITTEN = new RegExp(
  String.raw`\w{3}, \d\d ${MONTH} \d{4} [\d:]{8} GMT|\w{3} ${MONTH} [ \d]\d [\d:]{8} UTC \d{4}`,
  "g",
);
const BOUNDARY = /^--([^\r\n]{8,70})\r\n/;
/** Room for a slow command, and for a remote engine's clock. */
const LEEWAY_MS = 10 * 60_000;

/**
 * A request's address or body without what differs each time it is sent: the time of sending, and a form's boundary.
 * Other dates and ids stay, since a server that acted on one request has not acted on another.
 */
export function timeless(text: string): string {
  const unlessNow = (found: string, ms: number) => (Math.abs(ms - Date.now()) < LEEWAY_MS ? "[now]" : found);
  const boundary = BOUNDARY.exec(text)?.[1];
  return (boundary ? text.replaceAll(boundary, "[boundary]") : text)
    .replace(ISO, (found, day, hour, minute) => unlessNow(found, Date.parse(`${day}T${hour}:${minute}Z`)))
    .replace(WRITTEN, (found) => unlessNow(found, Date.parse(found)))
    .replace(EPOCH, (found, seconds) => unlessNow(found, seconds * 1000));
}
