import { createServer, type Server, type ServerOptions } from "node:https";
import { Transform } from "node:stream";
import { duplexOf } from "../../src/guest/streams.ts";
import { serveGuest } from "./guest.ts";

const IMAGE = { Id: "sha256:simulated", Os: "linux", Architecture: "amd64", Config: {}, RootFS: { Layers: [] } };
const VERSION = { Version: "simulated", ApiVersion: "1.41", Os: "linux", Arch: "amd64" };

/** As much of Docker's API as a run uses. It has every image, and each container is a simulated guest. */
export function simulatedEngine(tls: ServerOptions): Server {
  let containers = 0;
  const answerTo = (path: string): [number, unknown] => {
    if (path.endsWith("/version")) return [200, VERSION];
    if (path.includes("/images/")) return [200, IMAGE];
    if (path.endsWith("/containers/json")) return [200, []];
    if (path.endsWith("/create")) return [201, { Id: `container${++containers}` }];
    return path.endsWith("/start") ? [204, undefined] : [200, {}];
  };
  return createServer(tls, (request, response) => {
    const [status, body] = answerTo((request.url ?? "").replace(/\?.*/, ""));
    request.resume().once("end", () => response.writeHead(status).end(JSON.stringify(body)));
  }).on("upgrade", (request, socket) => {
    socket.write("HTTP/1.1 101 UPGRADED\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n\r\n");
    const stdout = asFrames();
    stdout.pipe(socket);
    serveGuest(duplexOf(socket, stdout), /container\d+/.exec(request.url ?? "")?.[0] ?? "");
  });
}

function asFrames(): Transform {
  return new Transform({
    transform(chunk: Buffer, _encoding, done) {
      const header = Buffer.from([1, 0, 0, 0, 0, 0, 0, 0]);
      header.writeUInt32BE(chunk.length, 4);
      done(null, Buffer.concat([header, chunk]));
    },
  });
}
