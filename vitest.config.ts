import { defineConfig } from "vitest/config";

/** Suites that need more than Node. Each has a script of its own, and `.ci/run` installs what it needs. */
const apart = {
  install: "test/install/*.test.ts",
  systemd: "test/systemd/*.test.ts",
  metrics: "test/telemetry/promtool.test.ts",
  docs: "test/docs/walk-through.test.ts",
  polyglot: "test/polyglot/examples.test.ts",
};

// The daemons that tests start must not send traces to a collector of the person who runs them.
for (const name of Object.keys(process.env)) if (name.startsWith("OTEL_")) delete process.env[name];

export default defineConfig({
  test: {
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // Most tests wait on other processes, so the default of one core held back leaves a small machine half idle.
    maxWorkers: "100%",
    // Each engine imports a copy of its own of every bundled plugin, which Vite would otherwise transform and keep.
    server: { deps: { external: [/\/dist\//] } },
    projects: [
      { extends: true, test: { name: "core", include: ["test/**/*.test.ts"], exclude: Object.values(apart) } },
      ...Object.entries(apart).map(([name, files]) => ({ extends: true as const, test: { name, include: [files] } })),
    ],
  },
});
