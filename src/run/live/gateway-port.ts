import type { Duplex } from "node:stream";

interface Line {
  accept(connection: Duplex): void;
}

/** Decides who answers the gateway's port: the agent's session, only the network, or no one. */
export class GatewayPort {
  readonly #connections = new Set<Duplex>();
  #line: Line | undefined;

  readonly accept = (connection: Duplex): void => {
    if (!this.#line) {
      connection.destroy();
      return;
    }
    this.#connections.add(connection);
    connection.once("close", () => this.#connections.delete(connection));
    this.#line.accept(connection);
  };

  /** Cuts every open connection, which aborts the calls on it. */
  switchTo(line: Line | undefined): void {
    for (const connection of this.#connections) connection.destroy();
    this.#line = line;
  }
}
