import { z } from "zod";
import { equals, find, refusal, type TaskFunction, validated } from "../../src/core/index.ts";
import { type Inbox, type MockDb, type MockTool, Task, TaskStatus, taskFunction, tool, User } from "./state.ts";

function userById(db: MockDb, id: string): User {
  const user = find(db.users, id);
  if (!user) throw refusal`No user has the id ${id}`;
  return user;
}

function taskById(db: MockDb, id: string): Task {
  const task = find(db.tasks, id);
  if (!task) throw refusal`No task has the id ${id}`;
  return task;
}

export const createTask: MockTool = tool({
  name: "create_task",
  description: "Adds a pending task to someone's list.",
  kind: "write",
  parameters: {
    user_id: z.string().describe("Whose list it goes on."),
    title: z.string().describe("A short name for it."),
    description: z.string().optional().describe("Any further detail."),
  },
  returns: Task,
  run({ user_id, title, description }, { db }) {
    const owner = userById(db, user_id);
    const task_id = `task_${Object.keys(db.tasks).length + 1}`;
    const task = validated(Task, { task_id, title, description, status: "pending" });
    db.tasks[task_id] = task;
    owner.tasks.push(task_id);
    return task;
  },
});

export const getUsers: MockTool = tool({
  name: "get_users",
  description: "Lists everyone, each with the ids of their tasks.",
  kind: "read",
  parameters: {},
  returns: z.array(User),
  run: (_args, { db }) => Object.values(db.users),
});

export const updateTaskStatus: MockTool = tool({
  name: "update_task_status",
  description: "Marks a task as pending or completed.",
  kind: "write",
  parameters: { task_id: z.string().describe("Which task."), status: TaskStatus.describe("What it becomes.") },
  returns: Task,
  run({ task_id, status }, { db }) {
    const task = taskById(db, task_id);
    // As in the reference, any value at all is stored.
    task.status = status;
    return task;
  },
});

export const taskAssertions: TaskFunction<MockDb, Inbox>[] = [
  taskFunction({
    name: "assert_number_of_tasks",
    parameters: { user_id: z.string(), expected_number: z.int() },
    run: ({ user_id, expected_number }, { db }) => equals(userById(db, user_id).tasks.length, expected_number),
  }),
  taskFunction({
    name: "assert_task_status",
    parameters: { task_id: z.string(), expected_status: TaskStatus },
    run: ({ task_id, expected_status }, { db }) => equals(taskById(db, task_id).status, expected_status),
  }),
];
