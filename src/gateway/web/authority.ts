import { KeyObject, randomBytes, type webcrypto } from "node:crypto";
import { isIP } from "node:net";
import { createSecureContext, type SecureContext } from "node:tls";
import { remembered } from "../../support/remembered.ts";

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const DAY_MS = 86_400_000;
const MAX_REMEMBERED_HOSTS = 500;

export const AUTHORITY_FILE = "/opt/matrix/web-cache-ca.pem";

/** For OpenSSL, curl, git, requests, pip, Node.js, Deno, Cargo and the AWS tools. */
export const TRUST_VARIABLES = Object.fromEntries(
  [
    "SSL_CERT_FILE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "REQUESTS_CA_BUNDLE",
    "PIP_CERT",
    "NODE_EXTRA_CA_CERTS",
    "DENO_CERT",
    "CARGO_HTTP_CAINFO",
    "AWS_CA_BUNDLE",
  ].map((name) => [name, AUTHORITY_FILE]),
);

/** Lets the gateway speak TLS as any host, to the sandboxes that are given its certificate. */
export interface Authority {
  /** In PEM. */
  certificate: string;
  contextFor(host: string): Promise<SecureContext>;
}

/** Its key cannot be exported, and ends with the process. */
export async function createAuthority(): Promise<Authority> {
  await import("reflect-metadata");
  const x509 = await import("@peculiar/x509");
  const newKeys = (extractable: boolean) => crypto.subtle.generateKey(ALGORITHM, extractable, ["sign", "verify"]);
  const [own, served] = await Promise.all([newKeys(false), newKeys(true)]);
  const key = KeyObject.from(served.privateKey as webcrypto.CryptoKey).export({ type: "pkcs8", format: "pem" });
  const name = `CN=matrix web cache ${randomBytes(4).toString("hex")}`;
  // A remote engine's clock may be behind.
  const common = {
    notBefore: new Date(Date.now() - 7 * DAY_MS),
    notAfter: new Date(Date.now() + 365 * DAY_MS),
    signingAlgorithm: ALGORITHM,
  };
  // Python checks strictly from 3.13, and then wants each of these extensions.
  const root = await x509.X509CertificateGenerator.createSelfSigned({
    ...common,
    name,
    keys: own,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
      await x509.SubjectKeyIdentifierExtension.create(own.publicKey),
    ],
  });
  const issue = async (host: string) => {
    const leaf = await x509.X509CertificateGenerator.create({
      ...common,
      subject: "O=matrix web cache",
      issuer: name,
      publicKey: served.publicKey,
      signingKey: own.privateKey,
      extensions: [
        new x509.SubjectAlternativeNameExtension([{ type: isIP(host) ? "ip" : "dns", value: host }]),
        new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
        new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
        await x509.AuthorityKeyIdentifierExtension.create(own.publicKey),
      ],
    });
    return createSecureContext({ key, cert: leaf.toString("pem") });
  };

  const contexts = new Map<string, Promise<SecureContext>>();
  return {
    certificate: `${root.toString("pem")}\n`,
    contextFor(host) {
      if (contexts.size >= MAX_REMEMBERED_HOSTS) contexts.clear();
      return remembered(contexts, host, () => issue(host));
    },
  };
}
