import { definePlugin } from "regraft";

export default definePlugin({
  name: "echo",
  tools: {
    // Any value will do, so there is no schema to check.
    echo: { description: "Returns its input.", run: (input) => input },
  },
});
