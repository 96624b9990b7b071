/**
 * An LRU cache of promises, so that concurrent callers share one load. A failed load is evicted, because a load fails
 * for every waiter when the Durable Object that started it is aborted.
 */
export class PromiseCache<T> {
  readonly #loads = new Map<string, Promise<T>>();
  readonly #capacity: number;

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  get(key: string, load: () => Promise<T>): Promise<T> {
    let promise = this.#loads.get(key);
    if (!promise) {
      promise = load();
      promise.catch(() => this.#loads.get(key) === promise && this.#loads.delete(key));
    }
    this.#loads.delete(key);
    this.#loads.set(key, promise);
    for (const oldest of this.#loads.keys()) {
      if (this.#loads.size <= this.#capacity) break;
      this.#loads.delete(oldest);
    }
    return promise;
  }
}
