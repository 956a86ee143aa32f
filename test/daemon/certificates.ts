import { generateKeyPairSync, sign } from "node:crypto";

/** One DER value. */
function der(tag: number, ...parts: (Buffer | string)[]): Buffer {
  const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
  const size = body.length;
  const length = size < 128 ? [size] : size < 256 ? [0x81, size] : [0x82, size >> 8, size & 255];
  return Buffer.concat([Buffer.from([tag, ...length]), body]);
}

const sequence = (...parts: Buffer[]) => der(0x30, ...parts);
const oid = (hex: string) => der(0x06, Buffer.from(hex, "hex"));
const inDays = (days: number) =>
  der(0x17, new Date(Date.now() + days * 86_400_000).toISOString().replace(/^\d\d|[-T:]|\.\d+/g, ""));

/** A self-signed certificate and its key. Node cannot make one, and `npm test` may not count on OpenSSL's command. */
export function selfSigned({ days = 90, ip = "127.0.0.1" } = {}): { cert: string; key: string } {
  const { publicKey, privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const ecdsaWithSha256 = sequence(oid("2a8648ce3d040302"));
  const commonName = sequence(der(0x31, sequence(oid("550403"), der(0x0c, "test"))));
  const altNames = sequence(oid("551d11"), der(0x04, sequence(der(0x87, Buffer.from(ip.split(".").map(Number))))));
  const signed = sequence(
    der(0xa0, der(0x02, "\x02")),
    der(0x02, "\x01"),
    ecdsaWithSha256,
    commonName,
    sequence(inDays(-30), inDays(days)),
    commonName,
    publicKey.export({ type: "spki", format: "der" }),
    der(0xa3, sequence(altNames)),
  );
  const whole = sequence(signed, ecdsaWithSha256, der(0x03, "\0", sign("sha256", signed, privateKey)));
  return {
    cert: `-----BEGIN CERTIFICATE-----\n${whole.toString("base64").replace(/.{64}(?!$)/g, "$&\n")}\n-----END CERTIFICATE-----\n`,
    key: privateKey.export({ type: "pkcs8", format: "pem" }).toString(),
  };
}
