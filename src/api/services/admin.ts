import { create } from "@bufbuild/protobuf";
import { type AdminService, type Token, TokenSchema } from "../../gen/regraft/v1/admin_pb.ts";
import { RegraftError } from "../../model/errors.ts";
import { installedVersion } from "../../model/installation.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import type { TokenInfo } from "../access/grant.ts";
import type { Tokens } from "../access/tokens.ts";
import type { Handlers } from "../endpoint.ts";
import { required } from "../fields.ts";
import { showLesson, showProblems, showTime } from "../present/parts.ts";
import { charge, createRoom, fill } from "../present/room.ts";

function showToken({ name, scopes, groups, createdAt, expiresAt }: TokenInfo): Token {
  const times = { createdAt: showTime(createdAt), expiresAt: showTime(expiresAt) };
  return create(TokenSchema, { name, scopes: [...scopes], groups: [...groups], ...times });
}

export function adminHandlers(runtime: Runtime, tokens: Tokens, daemon: boolean): Handlers<typeof AdminService> {
  const { engine, catalog, store, vault } = runtime;
  return {
    getStatus: async (_request, { actor }) => ({
      version: installedVersion(),
      pid: process.pid,
      startedAt: showTime(performance.timeOrigin),
      daemon,
      residentRuns: engine.residentRuns(),
      caller: showToken(actor),
    }),

    async reloadCatalog() {
      await catalog.rescan();
      return { problems: showProblems(createRoom(), [...catalog.problems("workflow"), ...catalog.problems("plugin")]) };
    },

    createToken: async (request) => ({ token: await tokens.create(request) }),

    listTokens: async () => ({ tokens: tokens.list().map(showToken) }),

    async revokeToken({ name }) {
      await tokens.revoke(required(name, "name"));
      return {};
    },

    async setSecret({ name, value }) {
      await vault.set(required(name, "name"), value);
      return {};
    },

    listSecrets: async () => ({ secrets: vault.list() }),

    async deleteSecret({ name }) {
      await vault.remove(required(name, "name"));
      return {};
    },

    async listLessons({ workflow }) {
      const room = createRoom();
      const lessons = fill(room, await engine.lessons(workflow || undefined), (kept) => ({
        workflow: charge(room, kept.workflow, 32),
        lesson: showLesson(room, kept.lesson),
        seenAt: showTime(kept.seenAt),
      }));
      return { lessons };
    },

    async *backup() {
      if (!store.backup) throw new RegraftError("wrong_state", "this store is backed up with its database's own tools");
      for await (const chunk of store.backup()) yield { chunk };
    },

    async forgetLessons({ workflow, stepId }) {
      return { forgotten: await engine.forgetLessons(required(workflow, "workflow"), stepId || undefined) };
    },
  };
}
