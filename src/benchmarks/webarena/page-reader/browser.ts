import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import type { Readable, Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { Cookie } from "./protocol.ts";

const LOAD_TIMEOUT_MS = 60_000;
/** WebArena waits as long for a page's scripts. */
const SETTLE_MS = 3000;
/** From the proxy, or from a server in front of a site that is down. */
const UNAVAILABLE = [502, 503, 504];

/** One tab of Chromium, driven by the DevTools protocol over a pipe. */
export class Browser {
  readonly #messages = new EventEmitter();
  readonly #input: Writable;
  #lastId = 0;
  #sessionId: string | undefined;

  static async start(cookies: Cookie[]): Promise<Browser> {
    const browser = new Browser();
    await browser.#send("Storage.setCookies", { cookies });
    const { targetId } = await browser.#send("Target.createTarget", { url: "about:blank" });
    browser.#sessionId = (await browser.#send("Target.attachToTarget", { targetId, flatten: true })).sessionId;
    await browser.#send("Page.enable");
    browser.#messages.on("Page.javascriptDialogOpening", () =>
      browser.#send("Page.handleJavaScriptDialog", { accept: false }),
    );
    return browser;
  }

  private constructor() {
    const proxy = process.env.HTTP_PROXY
      ? [`--proxy-server=${process.env.HTTP_PROXY}`, "--proxy-bypass-list=<-loopback>"]
      : [];
    const flags = [
      "--headless",
      "--remote-debugging-pipe",
      "--disable-dev-shm-usage",
      "--disable-background-networking",
    ];
    const child = spawn(
      "chromium",
      [...flags, "--window-size=1280,720", "--user-data-dir=/tmp/page-reader", ...proxy],
      {
        stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"],
      },
    );
    child.once("exit", (code) => this.#messages.emit("error", new Error(`Chromium ended with code ${code}`)));
    this.#input = child.stdio[3] as Writable;
    let unfinished = "";
    (child.stdio[4] as Readable).setEncoding("utf8").on("data", (chunk: string) => {
      const texts = chunk.split("\0");
      texts[0] = unfinished + texts[0];
      unfinished = texts.pop() ?? "";
      for (const message of texts.map((text) => JSON.parse(text)))
        this.#messages.emit(String(message.id ?? message.method), message);
    });
  }

  /** Whether the site answered. A page that is not found is an answer. */
  async open(url: string): Promise<boolean> {
    // So that an address which differs only in its fragment is loaded too.
    await this.#navigate("about:blank");
    if (!(await this.#navigate(url))) return false;
    await sleep(SETTLE_MS);
    const status = await this.evaluate('performance.getEntriesByType("navigation")[0].responseStatus');
    return !UNAVAILABLE.includes(Number(status));
  }

  /** Nothing if the expression throws, as it does when the page lacks an element. */
  async evaluate(expression: string): Promise<unknown> {
    const reply = await this.#send("Runtime.evaluate", { expression, returnByValue: true, awaitPromise: true });
    return !reply || reply.exceptionDetails ? undefined : (reply.result.value ?? null);
  }

  async #navigate(url: string): Promise<boolean> {
    const signal = AbortSignal.timeout(LOAD_TIMEOUT_MS);
    const loaded = once(this.#messages, "Page.loadEventFired", { signal }).catch(() => {});
    const reply = await this.#send("Page.navigate", { url });
    if (!reply || reply.isDownload) return false;
    await loaded;
    return !reply.errorText || reply.errorText === "net::ERR_HTTP_RESPONSE_CODE_FAILURE";
  }

  /** Nothing if the browser refuses the command. */
  async #send(method: string, params: object = {}) {
    const id = ++this.#lastId;
    this.#input.write(`${JSON.stringify({ id, method, params, sessionId: this.#sessionId })}\0`);
    const [message] = await once(this.#messages, String(id));
    return message.result;
  }
}
