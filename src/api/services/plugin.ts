import type { PluginService } from "../../gen/regraft/v1/plugin_pb.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import type { Handlers } from "../endpoint.ts";
import { showProblems } from "../present/parts.ts";
import { charge, createRoom, showSchema, showText } from "../present/room.ts";

export function pluginHandlers({ catalog }: Runtime): Handlers<typeof PluginService> {
  return {
    async listPlugins() {
      await catalog.awaitTools();
      const room = createRoom();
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
        })),
      }));
      return { plugins, problems: showProblems(room, catalog.problems("plugin")) };
    },
  };
}
