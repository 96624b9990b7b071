interface Entry<T> {
  promise: Promise<T>;
  isSettled: boolean;
}

/**
 * An LRU cache whose concurrent callers share one load. A load belongs to the request that started it, and in workerd
 * never settles if that request ends first. So a caller that has waited `takeOverMs` for another's load starts its own,
 * which is why no library's cache serves. A failed load is evicted.
 */
export class PromiseCache<T> {
  readonly #entries = new Map<string, Entry<T>>();
  readonly #capacity: number;
  readonly #takeOverMs: number;

  constructor(capacity: number, takeOverMs = 5000) {
    this.#capacity = capacity;
    this.#takeOverMs = takeOverMs;
  }

  get(key: string, load: () => Promise<T>): Promise<T> {
    const known = this.#entries.get(key);
    const entry = known ?? this.#start(key, load);
    this.#entries.delete(key);
    this.#entries.set(key, entry);
    for (const oldest of this.#entries.keys()) {
      if (this.#entries.size <= this.#capacity) break;
      this.#entries.delete(oldest);
    }
    return known && !known.isSettled ? this.#wait(key, known, load) : entry.promise;
  }

  #start(key: string, load: () => Promise<T>): Entry<T> {
    const entry = { promise: load(), isSettled: false };
    entry.promise.then(
      () => Object.assign(entry, { isSettled: true }),
      () => this.#forget(key, entry),
    );
    return entry;
  }

  #forget(key: string, entry: Entry<T>): void {
    if (this.#entries.get(key) === entry) this.#entries.delete(key);
  }

  #wait(key: string, entry: Entry<T>, load: () => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => {
        this.#forget(key, entry);
        this.get(key, load).then(resolve, reject);
      }, this.#takeOverMs);
      entry.promise.then(resolve, reject).finally(() => clearTimeout(timer));
    });
  }
}
