/**
 * On Kubernetes the host's stream arrives in another container of the Pod, and crosses to the guest over an abstract
 * socket. Unlike a pipe, a socket cannot be opened again through /proc.
 */
import { once } from "node:events";
import { connect, createServer, type Socket } from "node:net";

const RETRY_MS = 20;

const addressOf = (guest: string) => `\0matrix-${guest}`;

/** Takes one connection and stops listening, before any command has run. */
export async function awaitRelay(guest: string): Promise<Socket> {
  const server = createServer().listen(addressOf(guest));
  const [socket] = await once(server, "connection");
  server.close();
  return socket;
}

/** Joins stdio to a guest, which may still be starting. It ends when either side does. */
export function relay(guest: string): void {
  const socket = connect(addressOf(guest), () => {
    socket.on("close", () => process.exit(0));
    process.stdin.on("close", () => process.exit(0));
    process.stdin.pipe(socket).pipe(process.stdout);
  });
  socket.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code === "ECONNREFUSED") setTimeout(relay, RETRY_MS, guest);
  });
}
