import type { PluginService } from "../../gen/regraft/v1/plugin_pb.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import type { Handlers } from "../endpoint.ts";
import { required } from "../fields.ts";
import { showProblems } from "../present/parts.ts";
import { charge, createRoom, showSchema, showText } from "../present/room.ts";

export function pluginHandlers({ catalog }: Runtime): Handlers<typeof PluginService> {
  return {
    async listPlugins() {
      await catalog.awaitTools();
      const room = createRoom();
      const workers = catalog.workers.list().map(({ name, token, tools, capacity, calls, connected }) => {
        return {
          name: charge(room, name, 128),
          token,
          tools: tools.map((tool) => charge(room, tool)),
          capacity,
          calls,
          connected,
        };
      });
      const plugins = catalog.plugins().map(({ name, file, code, offers }) => ({
        name,
        file,
        hash: code,
        offers: offers.map((offer) => ({
          kind: offer.kind,
          name: charge(room, offer.name, 32),
          description: showText(room, offer.description),
          inputSchemaJson: showSchema(room, offer.inputSchema),
          outputSchemaJson: showSchema(room, offer.outputSchema),
          remote: catalog.workers.isRemote(offer),
        })),
      }));
      return { plugins, workers, problems: showProblems(room, catalog.problems("plugin")) };
    },
    async forgetTool({ name }) {
      await catalog.workers.forget(required(name, "name"));
      return {};
    },
  };
}
