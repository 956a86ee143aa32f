export { compileCall } from "./call.ts";
export { compileOperations, readMutation, type Mutation } from "./mutation.ts";
export { overlayStep } from "./overlay.ts";
export { readWorkflowAsync } from "./read-async.ts";
export { decodeFile, readDocument, type DocumentReading, type Source } from "./text/document.ts";
export { compileDefinition, readWorkflow, type WorkflowReading } from "./workflow.ts";
