import { Argument, type Command, Option } from "commander";
import type { Actions } from "./actions.ts";

export function addProjectCommands(program: Command, { direct }: Actions): void {
  program.commandsGroup("A project:");
  program
    .command("init")
    .description("write a small working project, leaving existing files alone")
    .action(direct(async () => (await import("../commands/init.ts")).init));
  program
    .command("validate")
    .description("check workflow and plugin files, with no daemon")
    .argument("[paths...]", "files or folders (default: the project's)")
    .action(direct(async () => (await import("../commands/validate.ts")).validate));
  program
    .command("schema")
    .description("print the JSON Schema of a kind of file, for editors")
    .addArgument(new Argument("[kind]", "default: workflow").choices(["workflow", "agent", "mcp", "config"]))
    .option("--write", "write all of them to .schemas/ in the project instead")
    .action(direct(async () => (await import("../commands/schema.ts")).schema));
  program
    .command("graph")
    .description("draw the graph of a workflow, a run or a file")
    .argument("<workflow|run|file>")
    .addOption(new Option("--format <format>", "how to draw it").choices(["text", "mermaid"]).default("text"))
    .option("--scope <path>", "for a run, the container whose steps to draw")
    .action(direct(async () => (await import("../commands/graph.ts")).graph));
  program
    .command("serve")
    .description("run the daemon")
    .option("--grpc <host:port>", "where gRPC listens (default: 127.0.0.1:7420); port 0 picks a free one")
    .option("--http <host:port>", "where HTTP listens (default: 127.0.0.1:7421)")
    .option("--tls-cert <file>", "serve both ports with TLS, with this PEM certificate chain")
    .option("--tls-key <file>", "the certificate's private key")
    .option("--insecure", "allow an address beyond loopback, for use behind a proxy that does TLS")
    .option("--log-level <level>", "debug, info, warn or error (default: info)")
    .action(direct(async () => (await import("../commands/serve.ts")).serve));
  program
    .command("mcp")
    .description("offer the workflows as tools to an MCP client, on stdin and stdout")
    .action(direct(async () => (await import("../commands/mcp.ts")).mcp));
}
