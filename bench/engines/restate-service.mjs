// The process that Restate calls. It prints its port.
import http2 from "node:http2";
import { createEndpointHandler, RestatePromise, service } from "@restatedev/restate-sdk";
import { step, sum, upTo } from "../work.mjs";

const bench = service({
  name: "bench",
  handlers: {
    async chain(ctx, { size, input }) {
      let value = input;
      for (let index = 0; index < size; index++) value = await ctx.run(() => step(value));
      return value;
    },
    async fanOut(ctx, { size }) {
      return sum(await RestatePromise.all(upTo(size).map((index) => ctx.run(() => step(index)))));
    },
  },
});

// The SDK's own serve() takes no host.
const server = http2.createServer(createEndpointHandler({ services: [bench] }));
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
