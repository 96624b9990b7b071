import { expect, test } from "vitest";
import { mock } from "../../domains/mock/index.ts";
import { startSmall } from "../support/small-world.ts";
import { testEveryTool } from "../support/tool-table.ts";

const start = () => startSmall(mock, { tasks: {}, users: { ada: { user_id: "ada", name: "Ada", tasks: [] } } });

test("a new task is numbered, goes on its owner's list and can be completed", async () => {
  const { call, changes } = await start();
  await call("create_task", { user_id: "ada", title: "Plan" });
  await call("update_task_status", { task_id: "task_1", status: "completed" });
  expect(changes()).toEqual({
    "tasks/task_1": { task_id: "task_1", title: "Plan", description: null, status: "completed" },
    "users/ada/tasks": ["task_1"],
  });
});

test.each([
  ['{"user_id": 7.0, "title": "Plan"}', "Error: No user has the id 7.0"],
  ['{"user_id": null, "title": "Plan"}', "Error: No user has the id None"],
  ['{"user_id": "ada"}', "Error: create_task needs the argument 'title'"],
  ['{"user_id": "ada", "title": "Plan", "due": 1}', "Error: create_task has no argument named 'due'"],
])("create_task(%s) is refused", async (sent, reply) => {
  const { call, changes } = await start();
  expect(await call("create_task", sent)).toBe(reply);
  expect(changes()).toEqual({});
});

const notice = { notification_id: "n1" };

testEveryTool(start, {
  create_task: [
    { user_id: "ada", title: "Plan" },
    [
      "numbers on from the last",
      {},
      { "tasks/task_2": { status: "pending" }, "users/ada/tasks": { 1: "task_2" } },
      "create_task",
    ],
  ],
  get_users: [{}, ["lists them with their tasks", {}, '"name": "Ada", "tasks": ["task_1"]', "create_task"]],
  update_task_status: [{ task_id: "task_1", status: "completed" }, ["refuses an unknown task", {}, "Error: No task"]],
  transfer_to_human_agents: [{ summary: "Wants a person" }, ["only answers", {}, "A person will take over"]],
  add_notification: [
    { ...notice, message: "Due soon" },
    ["adds it unread", {}, { "notifications/n1": { status: "unread" } }],
  ],
  check_notifications: [{}, ["lists them", {}, "Due soon", "add_notification"]],
  dismiss_notification: [
    notice,
    ["marks it as read", {}, { "notifications/n1": { status: "read" } }, "add_notification"],
    ["refuses an unknown one", {}, "Error: No notification"],
  ],
  assert_number_of_tasks: [
    { user_id: "ada", expected_number: 1 },
    ["holds", {}, true, "create_task"],
    ["fails", {}, false],
  ],
  assert_task_status: [
    { task_id: "task_1", expected_status: "completed" },
    ["holds", {}, true, "create_task", "update_task_status"],
    ["fails", {}, false, "create_task"],
  ],
  assert_notification_status: [
    { ...notice, expected_status: "read" },
    ["holds", {}, true, "add_notification", "dismiss_notification"],
    ["fails", {}, false, "add_notification"],
  ],
});
