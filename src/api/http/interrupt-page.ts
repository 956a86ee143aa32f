import type { Exchange } from "./exchange.ts";

export const interruptsPath = "/interrupts/";

const page = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark">
<title>Answer an interrupt - Regraft</title>
<h1>Answer an interrupt</h1>
<p>Its id is the last part of this page's address. Opening this page changes nothing.
<pre>
regraft interrupts
regraft approve ID
regraft reject ID --feedback "why not"
regraft answer ID VALUE
</pre>
<p>Away from the daemon's project folder, add <code>--server HOST:PORT</code> and set <code>REGRAFT_TOKEN</code>.
`;

/** Where `interrupt.url` leads. It needs no token, so it is the same for every id. */
export function sendInterruptPage({ response }: Exchange): void {
  response.writeHead(200, {
    "content-type": "text/html; charset=utf-8",
    "content-security-policy": "default-src 'none'",
  });
  response.end(page);
}
