// Accounts for typed text. Each typed word and each attached file has a unique name.

/** What the user did to the words in a composer. */
export interface ComposerEvent {
  kind: "shown" | "submitted" | "cancelled" | "deleted";
  text: string;
}

interface WordRecord {
  isRequired: boolean;
  isDeleted: boolean;
  submitCount: number;
  cancelCount: number;
}

/** Returns the names of words ("w17n003") and of files ("f17n004") in `text`, in order. */
export function listWords(text: string): string[] {
  return text.match(/[wf]\d+n\d{3}/g) ?? [];
}

export class Ledger {
  private readonly seed: number;
  private readonly records = new Map<string, WordRecord>();

  constructor(seed: number) {
    this.seed = seed;
  }

  /** The word must exist from the moment that the page shows it: a file's upload can fail before that. */
  createWord(prefix: "w" | "f"): string {
    const word = `${prefix}${this.seed}n${String(this.records.size).padStart(3, "0")}`;
    this.records.set(word, { isRequired: false, isDeleted: false, submitCount: 0, cancelCount: 0 });
    return word;
  }

  recordEvent({ kind, text }: ComposerEvent) {
    for (const word of listWords(text)) {
      const record = this.records.get(word);
      if (!record) throw new Error(`${word} was not typed in this walk`);
      record.isRequired = true;
      if (kind === "submitted") record.submitCount++;
      if (kind === "cancelled") record.cancelCount++;
      // Cancelling an edit discards only the words that were typed into it.
      if (kind === "deleted" || (kind === "cancelled" && record.submitCount === 0)) record.isDeleted = true;
    }
  }

  /**
   * `locations` maps the name of each location to its text. A word is in exactly one, unless the user deleted it or
   * copied it: two devices can both submit a shared draft, and an edit copies its message into the composer.
   */
  listViolations(locations: [name: string, text: string][]): string[] {
    return [...this.records].flatMap(([word, { isRequired, isDeleted, submitCount, cancelCount }]) => {
      const found = locations.flatMap(([name, text]) =>
        listWords(text).flatMap((other) => (other === word ? name : [])),
      );
      if (found.length === 0) return isRequired && !isDeleted ? `${word} is missing` : [];
      return found.length > Math.max(1, submitCount + cancelCount) ? `${word} is duplicated: ${found.join(", ")}` : [];
    });
  }
}
