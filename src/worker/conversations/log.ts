import type { CommunicateCheck, Verdict } from "../../core/grading/reward.ts";
import type { Step } from "../../core/simulation.ts";
import { type CostLedger, emptyLedger } from "./ledger.ts";

export interface Header {
  format: 1;
  runId: string;
  index: number;
  startedAt: number;
}

const STEP = "step:";
const [encoder, decoder] = [new TextEncoder(), new TextDecoder()];

/** UTF-8, since a row's limit is in bytes and a stored string can take two for each character. */
export function encodeStep(step: Step): Uint8Array {
  return encoder.encode(JSON.stringify(step));
}

/** The first form of a row was the step's text. */
type Row = string | { step: Uint8Array; meter: CostLedger };

/** What a Simulation object stores: which trial it is, a row for each step, and the judge's answer. */
export class TrialLog {
  readonly #kv: SyncKvStorage;

  constructor(storage: DurableObjectStorage) {
    this.#kv = storage.kv;
  }

  get header(): Header | undefined {
    return this.#kv.get("header");
  }

  begin(runId: string, index: number): void {
    this.#kv.put<Header>("header", { format: 1, runId, index, startedAt: Date.now() });
  }

  #last(): [string, Row] | undefined {
    return [...this.#kv.list<Row>({ prefix: STEP, reverse: true, limit: 1 })][0];
  }

  /** How many steps there are. */
  get length(): number {
    const [key] = this.#last() ?? [];
    return key ? Number(key.slice(STEP.length)) + 1 : 0;
  }

  read(): { steps: Step[]; bytes: number } {
    const rows = [...this.#kv.list<Row>({ prefix: STEP })].map(([, row]) => (typeof row === "string" ? row : row.step));
    return {
      steps: rows.map((row) => JSON.parse(typeof row === "string" ? row : decoder.decode(row))),
      bytes: rows.reduce((sum, row) => sum + row.length, 0),
    };
  }

  append(position: number, step: Uint8Array, meter: CostLedger): void {
    this.#kv.put<Row>(STEP + String(position).padStart(6, "0"), { step, meter });
  }

  /** As it was last stored, with a step or on its own. */
  get meter(): CostLedger {
    const own = this.#kv.get<{ steps: number; meter: CostLedger }>("meter");
    if (own?.steps === this.length) return own.meter;
    const [, row] = this.#last() ?? [];
    return typeof row === "object" ? row.meter : emptyLedger();
  }

  /** Writes only if the meter has moved since it was last stored. */
  saveMeter(meter: CostLedger): void {
    if (JSON.stringify(meter) !== JSON.stringify(this.meter)) this.#kv.put("meter", { steps: this.length, meter });
  }

  get verdicts(): Verdict[] | undefined {
    return this.#kv.get<{ verdicts: Verdict[] }>("judgement")?.verdicts;
  }

  /** The semantic judge's checks so far. */
  get facts(): CommunicateCheck[] | undefined {
    return this.#kv.get("facts");
  }

  saveFacts(facts: CommunicateCheck[], meter: CostLedger): void {
    this.#kv.put("facts", facts);
    this.saveMeter(meter);
  }

  saveVerdicts(verdicts: Verdict[], meter: CostLedger): void {
    this.#kv.put("judgement", { verdicts });
    this.saveMeter(meter);
  }
}
