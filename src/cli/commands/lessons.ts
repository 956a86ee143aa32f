import { ForgetLessonsResponseSchema, ListLessonsResponseSchema } from "../../gen/regraft/v1/admin_pb.ts";
import { clip, count } from "../format/text.ts";
import { timeText } from "../format/words.ts";
import { confirm, printJson, printTable } from "../replies.ts";
import type { Session } from "../session.ts";

export async function list(session: Session, workflow: string | undefined): Promise<void> {
  const reply = await session.call((client) => client.admin.listLessons({ workflow }));
  if (session.json) return printJson(session, ListLessonsResponseSchema, reply);
  const rows = reply.lessons.flatMap(({ workflow: id, lesson, seenAt }) =>
    lesson
      ? [[id, lesson.stepId, lesson.tried, String(lesson.count), timeText(seenAt), clip(lesson.pattern, 120)]]
      : [],
  );
  const none = "There are no lessons. A step keeps them when it has `memory: workflow`.";
  return printTable(session, ["WORKFLOW", "STEP", "TRIED", "SEEN", "LAST", "PATTERN"], rows, none);
}

export async function forget(session: Session, workflow: string, { step }: { step?: string }): Promise<void> {
  const reply = await session.call((client) => client.admin.forgetLessons({ workflow, stepId: step }));
  await confirm(session, ForgetLessonsResponseSchema, reply, `Forgot ${count(reply.forgotten, "lesson")}.`);
}
