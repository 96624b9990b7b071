import { z } from "zod";
import { fromBase64, fromBytes, SPEECH_RATE, toBase64, toBytes } from "../voice/audio/pcm.ts";
import { readWav } from "../voice/audio/wav.ts";
import { Scene } from "../voice/scene.ts";
import { readText, type Source, SourceError } from "./source.ts";

const SCENES_FILE = "tasks_voice.json";
const RECORDINGS_FOLDER = "voice/background_noise_audio_pcm_mono_verified/";

/** The `voice` part. Most tasks share their scenes, so each is kept once. */
export interface VoiceIndex {
  scenes: Scene[];
  /** By task and level, a position in `scenes`. */
  tasks: Record<string, Record<string, number>>;
  /** Where each recording lies in the `noise` part, by its file's name. */
  recordings: Record<string, { offset: number; length: number }>;
}

/** A release's noise recordings: the `noise` part, which is base64 of their samples, and where each lies in it. */
export interface Recordings {
  text: string;
  places: VoiceIndex["recordings"];
}

const Levels = z.record(z.string(), z.unknown());

/** Older files, such as mock's, list a task's levels with no `configs` around them. */
const TaskScenes = z.union([z.object({ configs: Levels }), Levels.transform((configs) => ({ configs }))]);

const ScenesFile = z.object({ configs: z.record(z.string(), TaskScenes) });

export function decodeSamples(text: string): Int16Array {
  const bytes = fromBase64(text);
  if (!bytes) throw new Error("A noise recording of the pack is corrupt. Import the domain again.");
  return fromBytes(bytes);
}

/**
 * `data` is the folder above a release's `tau2/`. A file that is not valid audio, such as a Git LFS pointer, is
 * skipped.
 */
export async function readRecordings(data: Source): Promise<Recordings> {
  const recordings: Recordings = { text: "", places: {} };
  for (const path of (await data.list(RECORDINGS_FOLDER)).filter((name) => name.endsWith(".wav")).sort()) {
    const bytes = await data.read(RECORDINGS_FOLDER + path);
    try {
      const text = toBase64(toBytes(readWav(bytes ?? new Uint8Array(), SPEECH_RATE)));
      if (text) recordings.places[path.replace(/.*\//, "")] = { offset: recordings.text.length, length: text.length };
      recordings.text += text;
    } catch {
      // Generated noise is used instead, and the pins of each run that needs it say so.
    }
  }
  return recordings;
}

/** Undefined if there are neither scenes nor recordings. */
export async function readVoiceIndex(folder: Source, recordings?: Recordings): Promise<VoiceIndex | undefined> {
  const text = await readText(folder, SCENES_FILE);
  if (text === undefined && !recordings?.text) return undefined;
  const scenes: Scene[] = [];
  const positions = new Map<string, number>();
  let place = SCENES_FILE;
  function positionOf(entry: unknown): number {
    const key = JSON.stringify(entry);
    const position = positions.get(key) ?? scenes.push(Scene.parse(entry)) - 1;
    positions.set(key, position);
    return position;
  }
  try {
    const entries = text === undefined ? [] : Object.entries(ScenesFile.parse(JSON.parse(text)).configs);
    const tasks = entries.map(([id, { configs }]) => {
      place = `${SCENES_FILE}, task ${id}`;
      return [id, Object.fromEntries(Object.entries(configs).map(([level, entry]) => [level, positionOf(entry)]))];
    });
    return { scenes, tasks: Object.fromEntries(tasks), recordings: recordings?.places ?? {} };
  } catch (error) {
    const issue = error instanceof z.ZodError ? error.issues[0] : undefined;
    throw new SourceError(
      `${place}: ${issue ? `${issue.path.join(".")}: ${issue.message}` : (error as Error).message}`,
    );
  }
}
