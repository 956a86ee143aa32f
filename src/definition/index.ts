export { compileRules } from "./approve.ts";
export { compileCall } from "./call.ts";
export { type Mention, type Profile, readProfile, readServer } from "./declared.ts";
export { compileOperations, readMutation } from "./mutation.ts";
export { overlayStep } from "./overlay.ts";
export { readWorkflowAsync } from "./read-async.ts";
export { decodeFile, readDocument } from "./text/document.ts";
export { compileDefinition, readWorkflow } from "./workflow.ts";
