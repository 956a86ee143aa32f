import { median } from "./stats.mjs";

/** One row for each workload and unit, with each engine's median, range and rounds. */
export function summarise(samples) {
  const rows = new Map();
  for (const { workload, engine, figures } of samples) {
    for (const [unit, value] of Object.entries(figures)) {
      const key = `${workload} ${unit}`;
      if (!rows.has(key)) rows.set(key, { workload, unit, engines: {} });
      const { engines } = rows.get(key);
      const rounds = [...(engines[engine]?.rounds ?? []), value];
      engines[engine] = { median: median(rounds), min: Math.min(...rounds), max: Math.max(...rounds), rounds };
    }
  }
  return [...rows.values()];
}

/** Adds how many times better each of Regraft's medians is than the best peer's, where a peer did the same work. */
export function compare(rows, workloads, peers) {
  return rows.map((row) => {
    const { versus = row.workload } = workloads.find(({ name }) => name === row.workload);
    const theirs = rows.find(({ workload, unit }) => workload === versus && unit === row.unit)?.engines ?? {};
    const medians = peers.flatMap((peer) => theirs[peer]?.median ?? []);
    if (medians.length === 0 || row.unit.startsWith("fsyncs")) return row;
    const lead = (ours) => (row.unit === "runs/s" ? ours / Math.max(...medians) : Math.min(...medians) / ours);
    const own = Object.entries(row.engines).filter(([engine]) => !peers.includes(engine));
    return { ...row, leads: Object.fromEntries(own.map(([engine, figure]) => [engine, lead(figure.median)])) };
  });
}

const number = (value) =>
  value.toLocaleString("en-US", value < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });

function cell(figure) {
  if (!figure) return "";
  return number(figure.median) + (figure.rounds.length > 1 ? ` (${number(figure.min)}–${number(figure.max)})` : "");
}

/** A Markdown table. */
export function table(rows, engines) {
  const header = ["Workload", "Unit", ...engines, "Against the best peer"];
  const body = rows.map(({ workload, unit, engines: figures, leads = {} }) => [
    workload,
    unit,
    ...engines.map((engine) => cell(figures[engine])),
    Object.entries(leads)
      .map(([engine, lead]) => `${engine} ${number(lead)}×`)
      .join(", "),
  ]);
  const widths = header.map((title, column) => Math.max(title.length, ...body.map((cells) => cells[column].length)));
  const line = (cells) => `| ${cells.map((text, column) => text.padEnd(widths[column])).join(" | ")} |`;
  return [header, widths.map((width) => "-".repeat(width)), ...body].map(line).join("\n");
}
