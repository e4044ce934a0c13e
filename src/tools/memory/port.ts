/** One thing that an agent remembers. */
export interface Note {
  id: string
  text: string
}

/** Whose notes they are: the agent's name, then labels such as `user=ana`. Treat each part as untrusted text. */
export type MemoryScope = readonly string[]

/** Where notes are kept. Scopes share nothing, even where one is the start of another. */
export interface MemoryStore {
  /** The most recently written first. */
  list(scope: MemoryScope): Promise<Note[]>
  /** Adds the note, or replaces the one with its id, whole or not at all. */
  put(scope: MemoryScope, note: Note): Promise<void>
  remove(scope: MemoryScope, id: string): Promise<void>
}
