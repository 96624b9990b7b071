/** Sets a Durable Object's alarm for `time`, unless an earlier one is already set. */
export async function setAlarmBy(storage: DurableObjectStorage, time: number): Promise<void> {
  const set = await storage.getAlarm();
  if (set === null || set > time) await storage.setAlarm(time);
}

/** Waits for `work`, but no longer than this. Returns whether it ended in time. */
export function endsWithin(work: Promise<unknown>, milliseconds: number): Promise<boolean> {
  const timeout = Promise.withResolvers<boolean>();
  const timer = setTimeout(timeout.resolve, milliseconds, false);
  return Promise.race([work.then(() => true), timeout.promise]).finally(() => clearTimeout(timer));
}
