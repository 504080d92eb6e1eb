import { execa } from "execa";
import { Project } from "./project.ts";

/** A folder laid out as DOCKER_CERT_PATH, which also holds `engine.pem` and `engine-key.pem` for 127.0.0.1. */
export async function makeCertificates(): Promise<string> {
  const { path } = new Project();
  const openssl = (name: string, certificate: string, key: string, ...more: string[]) =>
    execa({ cwd: path })`openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1
      -subj /CN=${name} -out ${certificate} -keyout ${key} ${more}`;
  const signed = ["-CA", "ca.pem", "-CAkey", "ca-key.pem", "-addext"];
  await openssl("authority", "ca.pem", "ca-key.pem");
  await openssl("engine", "engine.pem", "engine-key.pem", ...signed, "subjectAltName=IP:127.0.0.1");
  await openssl("client", "cert.pem", "key.pem", ...signed, "extendedKeyUsage=clientAuth");
  return path;
}
