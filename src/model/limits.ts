/** Past one of these the answer is a quick refusal that names it. `regraft.yaml` sets them in snake case. */
export interface Limits {
  readonly fileBytes: number;
  readonly fileSteps: number;
  readonly fileDepth: number;
  readonly runNodes: number;
  readonly valueBytes: number;
  readonly valueDepth: number;
  readonly webhookBytes: number;
  readonly workflowDepth: number;
}

export const defaultLimits: Limits = {
  fileBytes: 32 * 1024 * 1024,
  fileSteps: 100_000,
  fileDepth: 100,
  runNodes: 1_000_000,
  valueBytes: 32 * 1024 * 1024,
  valueDepth: 500,
  webhookBytes: 5 * 1024 * 1024,
  workflowDepth: 32,
};
