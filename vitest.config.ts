import { defineConfig } from "vitest/config";

/** Suites that need more than Node. Each has a script of its own, and `.ci/run` installs what it needs. */
const apart = {
  install: "test/install/*.test.ts",
  systemd: "test/systemd/*.test.ts",
  docs: "test/docs/walk-through.test.ts",
};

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
