/** Gathers the items that arrive while a write is under way, or in the gap after it, into the next write. */
export class Batcher<Item> {
  readonly #write: (items: Item[]) => Promise<void>;
  readonly #gapMs: () => number;
  #open: { items: Item[]; written: Promise<void> } | undefined;
  #last: Promise<unknown> = Promise.resolve();

  constructor(write: (items: Item[]) => Promise<void>, gapMs: () => number = () => 0) {
    this.#write = write;
    this.#gapMs = gapMs;
  }

  /** Settles as the write that holds this item does. */
  add(item: Item): Promise<void> {
    if (!this.#open) {
      const items: Item[] = [];
      const written = this.#last.then(() => {
        this.#open = undefined;
        return this.#write(items);
      });
      this.#last = written.catch(() => undefined).then(() => this.#gap());
      this.#open = { items, written };
    }
    this.#open.items.push(item);
    return this.#open.written;
  }

  /** Resolves once every write so far has ended. */
  async idle(): Promise<void> {
    await this.#last;
  }

  async #gap(): Promise<void> {
    const ms = this.#gapMs();
    if (ms > 0) await new Promise((resolve) => setTimeout(resolve, ms));
  }
}
