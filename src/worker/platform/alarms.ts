/** Has an object's alarm ring by this time. One that is set for earlier stays. */
export async function setAlarmBy(storage: DurableObjectStorage, time: number): Promise<void> {
  const set = await storage.getAlarm();
  if (set === null || set > time) await storage.setAlarm(time);
}
