import { z } from "zod";
import { type Tool, toolkit } from "../../src/core/index.ts";

export const TaskStatus = z.enum(["pending", "completed"]);

export const Task = z
  .object({
    task_id: z.string(),
    title: z.string(),
    description: z.string().nullish(),
    status: TaskStatus,
  })
  .meta({ title: "Task" });
export type Task = z.output<typeof Task>;

export const User = z.object({ user_id: z.string(), name: z.string(), tasks: z.array(z.string()) });
export type User = z.output<typeof User>;

export const MockDb = z.object({ tasks: z.record(z.string(), Task), users: z.record(z.string(), User) });
export type MockDb = z.output<typeof MockDb>;

export const Notification = z.strictObject({
  notification_id: z.string(),
  message: z.string(),
  status: z.enum(["unread", "read"]).default("unread"),
  task_id: z.string().nullish(),
});
export type Notification = z.output<typeof Notification>;

export const Inbox = z.object({ notifications: z.record(z.string(), Notification).default({}) });
export type Inbox = z.output<typeof Inbox>;

export type MockTool = Tool<MockDb, Inbox>;
export const { tool, taskFunction } = toolkit<MockDb, Inbox>();
