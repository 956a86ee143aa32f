import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { createTextStream } from "../../src/host/executor/text-stream.ts";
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

function streamed(secret: string, pieces: string[]): string[] {
  const sent: string[] = [];
  vi.useFakeTimers();
  const stream = createTextStream(createMask([secret]), (piece) => sent.push(piece));
  for (const piece of pieces) {
    stream.write(piece);
    vi.advanceTimersByTime(50);
  }
  stream.close();
  vi.useRealTimers();
  return sent;
}

test("a streamed text is masked as it would be whole, wherever it is split", () => {
  const property = fc.property(secrets, fc.integer({ min: 1, max: 9 }), (secret, size) => {
    const wrapped = Buffer.from(secret).toString("base64").replace(/.{20}/g, "$&\n");
    const text = `${Array.from(secret).slice(0, 3).join("")}${secret}${secret}\u0001${wrapped}\u0001😀`;
    const sent = streamed(secret, text.match(new RegExp(`.{1,${size}}`, "gs"))!);
    expect(sent.join("")).toBe(createMask([secret]).text(text));
    expect(sent.filter((piece) => /\p{Cs}/u.test(piece))).toEqual([]);
  });
  fc.assert(property, { ...seeded, numRuns: 50 });
});

test("a stream holds back only what may be a secret, and hides one that breaks off", () => {
  expect(streamed("sk-0123456789abcdef", ["one ", "ask", "s"])).toEqual(["one ", "a", "sk", "s"]);
  expect(streamed("sk-0123456789abcdef", ["it is sk-0123", "456789"])).toEqual(["it is ", "[secret]"]);
});
