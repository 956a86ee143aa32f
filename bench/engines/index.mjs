/**
 * An engine is a file here, listed below, whose default export has:
 *
 * - `peer`: false for Regraft itself.
 * - `node`: optionally `{ least, why }`, the oldest major version of Node that it works on.
 * - `callsOut`: optionally, what it would do beyond loopback that no setting turns off.
 * - `packages`: the packages whose versions the report records.
 * - `inProcess`: true if it is a library. It must import that library in `start`, which a cold start then includes.
 * - `prepare(dir, shapes)`: optional, and never timed. Writes what a user would have written.
 * - `start(dir, shapes)`: gives `{ run(shape, input), stop() }`, where `run` resolves with the result once that is on
 *   disk. The shapes are those of work.mjs; all but the daemon get only chains and fan-outs.
 */
export const engineNames = ["regraft", "embedded", "restate", "langgraph"];

export const loadEngine = async (name) => (await import(`./${name}.mjs`)).default;
