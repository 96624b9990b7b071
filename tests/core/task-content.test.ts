import { expect, test } from "vitest";
import { Task, taskContent } from "../../src/core/tasks.ts";

const contentWith = (message: object) =>
  taskContent(
    Task.parse({
      id: "1",
      user_scenario: { instructions: "Go on." },
      initial_state: { message_history: [{ role: "user", content: "Hello.", ...message }] },
    }),
  );

test("a task's history counts by what was said, and not by when it was loaded", () => {
  expect(contentWith({ timestamp: "2026-05-31T11:41:11", cost: null, turn_idx: 0 })).toBe(contentWith({}));
  expect(contentWith({ content: "Goodbye." })).not.toBe(contentWith({}));
});
