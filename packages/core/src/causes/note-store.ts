import type { FieldsNote, GrantNote, Note } from '../requests/note';

const MOST_ENTRIES = 20_000;
const MOST_PER_SUBJECT = 400;
/** A counter gives each note other values. Past this many for one object, only the paths are kept. */
const MOST_WITH_VALUES = 32;

/** Notes that say the same, and when each did. */
interface Entry {
  readonly note: Note;
  readonly times: Set<number>;
}

type ObjectName = Pick<FieldsNote, 'resource' | 'namespace' | 'name'>;

const userSubject = (user: string) => `grant ${user}`;
const objectSubject = ({ resource, namespace, name }: ObjectName) =>
  `fields ${resource} ${namespace}/${name}`;

/** What a note says of its subject. */
function contentOf(note: Note): string {
  if (note.kind === 'fields') return JSON.stringify(note.changes);
  return [note.verb, note.resource, note.namespace, note.binding, note.roleKind, note.role].join('\n');
}

/**
 * A cluster's notes over the horizon. Their order and repeats make no difference, so a replay refills it as it
 * does the windows, and it needs no place in a checkpoint.
 */
export class NoteStore {
  private readonly bySubject = new Map<string, Map<string, Entry>>();
  private size = 0;

  add(notes: readonly Note[] = []): void {
    for (const note of notes) {
      if (note.kind === 'grant') this.keep(userSubject(note.user), note);
      else if (note.kind === 'fields') this.keepFields(note);
    }
  }

  grantsOf(user: string, from: number, to: number): GrantNote[] {
    return this.between(userSubject(user), from, to) as GrantNote[];
  }

  fieldsOf(object: ObjectName, from: number, to: number): FieldsNote[] {
    return this.between(objectSubject(object), from, to) as FieldsNote[];
  }

  forgetBefore(start: number): void {
    for (const [subject, entries] of this.bySubject) {
      for (const [content, { times }] of entries) {
        for (const time of times) if (time < start) times.delete(time);
        if (times.size === 0 && entries.delete(content)) this.size--;
      }
      if (entries.size === 0) this.bySubject.delete(subject);
    }
  }

  private keepFields(note: FieldsNote): void {
    const subject = objectSubject(note);
    const keepsValues = (this.bySubject.get(subject)?.size ?? 0) < MOST_WITH_VALUES;
    this.keep(subject, keepsValues ? note : { ...note, changes: note.changes.map(({ path }) => ({ path })) });
  }

  private keep(subject: string, note: Note): void {
    const entries = this.bySubject.get(subject) ?? new Map<string, Entry>();
    const content = contentOf(note);
    if (!entries.has(content)) {
      if (this.size >= MOST_ENTRIES || entries.size >= MOST_PER_SUBJECT) return;
      this.bySubject.set(subject, entries.set(content, { note, times: new Set() }));
      this.size++;
    }
    entries.get(content)!.times.add(note.time);
  }

  private between(subject: string, from: number, to: number): Note[] {
    const found: Note[] = [];
    for (const { note, times } of this.bySubject.get(subject)?.values() ?? []) {
      for (const time of times) if (time >= from && time < to) found.push({ ...note, time });
    }
    return found;
  }
}
