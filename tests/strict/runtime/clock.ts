// Production's clock advances only with I/O, and the local one all the time. workerd delivers I/O only when no microtask
// is left, so a reading is held over a chain of microtasks: it can never outlast I/O, and each read extends the chain.

const HELD_MICROTASKS = 200;

const RealDate = Date;
const realPerformanceNow = performance.now.bind(performance);

const realNow = Date.now;

let held: { date: number; performance: number; microtasksLeft: number } | undefined;

/** An aborted object drops its microtasks, so each invocation and each timer starts with this. */
export function releaseClock(): void {
  held = undefined;
}

function read(): { date: number; performance: number } {
  if (held) return Object.assign(held, { microtasksLeft: HELD_MICROTASKS });
  const reading = { date: realNow(), performance: realPerformanceNow(), microtasksLeft: HELD_MICROTASKS };
  const countDown = (): void => {
    if (--reading.microtasksLeft > 0) Promise.resolve().then(countDown);
    else if (held === reading) releaseClock();
  };
  held = reading;
  countDown();
  return reading;
}

export function installClock(): void {
  RealDate.now = () => read().date;
  performance.now = () => read().performance;
  globalThis.Date = new Proxy(RealDate, {
    construct: (target, values, subclass) =>
      Reflect.construct(target, values.length ? values : [read().date], subclass),
  });
}
