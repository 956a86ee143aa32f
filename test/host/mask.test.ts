import fc from "fast-check";
import { expect, test } from "vitest";
import { createMask } from "../../src/host/mask.ts";

const secrets = fc.string({ minLength: 8, maxLength: 120, unit: "grapheme" }).filter((text) => !/[\r\n]/.test(text));
const seeded = { seed: 1, numRuns: 200 };

test("a secret is masked in each of its encodings", () => {
  const property = fc.property(secrets, (secret) => {
    const bytes = Buffer.from(secret);
    const forms = [secret, encodeURIComponent(secret), JSON.stringify(secret).slice(1, -1)];
    for (const form of [...forms, bytes.toString("hex"), bytes.toString("base64"), bytes.toString("base64url")]) {
      expect(createMask([secret]).text(`\n\u0001${form}\u0001\n`)).toBe("\n\u0001[secret]\u0001\n");
    }
  });
  fc.assert(property, seeded);
});

test("a secret inside wrapped base64 is masked at any alignment", () => {
  const padding = fc.nat(5).map((length) => "\u0001".repeat(length));
  const property = fc.property(secrets, padding, padding, (secret, before, after) => {
    const wrapped = Buffer.from(before + secret + after)
      .toString("base64")
      .replace(/.{20}/g, "$&\r\n");
    expect(createMask([secret]).text(wrapped).replaceAll("\r\n", "")).toMatch(/^.{0,7}\[secret\].{0,10}$/);
  });
  fc.assert(property, seeded);
});

test("secrets that overlap leave nothing of either", () => {
  expect(createMask(["aaaa-bbbb-cc", "bbbb-cccc-dddd"]).text("<aaaa-bbbb-cccc-dddd>")).toBe("<[secret]>");
});

test("keys and numbers are masked, and all else is kept", () => {
  const value = JSON.parse('{"12345678": [12345678, 1234567, "a\\nb", null], "__proto__": true}');
  expect(JSON.stringify(createMask(["12345678"]).value(value))).toBe(
    '{"[secret]":["[secret]",1234567,"a\\nb",null],"__proto__":true}',
  );
});
