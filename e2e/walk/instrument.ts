// Runs in the page. It records what each input really hit, because the page can change between aiming and pressing.

import type { ComposerEvent } from "./ledger.ts";

export interface PageView {
  isSettled: boolean;
  isEditing: boolean;
  hasOlderRows: boolean;
  hasApproval: boolean;
  hasStop: boolean;
  composer: string;
  rows: [kind: string, text: string][];
  pending: string[];
  queue: string[];
  returned: string[];
}

declare global {
  var instrument: ReturnType<typeof installInstrument>;
}

export function installInstrument() {
  const events: ComposerEvent[] = [];
  const inputs: string[] = [];
  const findAll = (selector: string, scope: ParentNode = document) => [
    ...scope.querySelectorAll<HTMLElement>(selector),
  ];
  const hasMatch = (selector: string) => document.querySelector(selector) !== null;
  const getTextBox = () => findAll(".composer textarea")[0] as HTMLTextAreaElement;
  const getLabel = (control: Element) => control.ariaLabel ?? control.textContent;
  const joinTexts = (selector: string, scope?: ParentNode) =>
    findAll(selector, scope)
      .map((element) => element.textContent)
      .join(" ");
  const readComposer = () => `${joinTexts(".composer .attachment")} ${getTextBox().value}`;
  const readMessage = (row: Element) => joinTexts(".attachment, .typed", row);
  const recordComposer = (kind: ComposerEvent["kind"]) => events.push({ kind, text: readComposer() });

  // The click guard stops an event at the document, so these listeners see only the inputs that take effect.
  const root = document.documentElement;
  const handleClick = ({ target }: Event) => {
    const control = (target as Element).closest("button, summary");
    if (!control || control.ariaDisabled === "true") return;
    const label = getLabel(control);
    inputs.push(`${label} ${control.closest("li")?.textContent ?? ""}`.trim().replace(/\s+/g, " "));
    if (label.startsWith("Cancel")) hasMatch(".edit-note") && recordComposer("cancelled");
    else if (control.closest(".verbs")) recordComposer("submitted");
    else if (label === "Remove attachment")
      events.push({ kind: "deleted", text: `${control.parentNode?.textContent}` });
  };
  const handleKey = ({ target, key, ctrlKey }: KeyboardEvent) => {
    if (target !== getTextBox()) return;
    const canSubmit = !hasMatch(".uploading") && (ctrlKey || !matchMedia("(pointer: coarse)").matches);
    if (key === "Enter" && canSubmit) recordComposer("submitted");
    if (key === "Escape" && hasMatch(".edit-note")) recordComposer("cancelled");
  };
  root.addEventListener("click", handleClick, true);
  root.addEventListener("keydown", handleKey, true);

  const api = {
    /** Returns what happened since the last call, and a description of the composer. */
    takeEvents() {
      recordComposer("shown");
      const composer = `${hasMatch(".edit-note") ? "edit" : "draft"} [${readComposer().trim().replace(/\s+/g, " ")}]`;
      return { events: events.splice(0), description: [...inputs.splice(0), composer].join(" → ") };
    },

    /** Returns the center of the enabled control at `fraction` of those that match `selector`. */
    findControl(selector: string, fraction: number): [number, number] | undefined {
      const controls = findAll(selector).filter((control) => control.checkVisibility() && !control.ariaDisabled);
      const control = controls[Math.floor(fraction * controls.length)];
      control?.scrollIntoView({ block: "nearest" });
      const rect = control?.getBoundingClientRect();
      return rect && [rect.x + rect.width / 2, rect.y + rect.height / 2];
    },

    /** Types `word` into the field `selector`, at the word boundary at `fraction` of its text. */
    insertWord(selector: string, word: string, fraction: number) {
      const field = findAll(selector)[0] as HTMLInputElement | undefined;
      if (!field) return;
      const offsets = [...field.value.matchAll(/\S+/g)].map(({ index }) => index);
      const offset = offsets[Math.floor(fraction * (offsets.length + 1))] ?? field.value.length;
      field.focus();
      field.setSelectionRange(offset, offset);
      const text = offset < field.value.length ? `${word} ` : `${field.value ? " " : ""}${word}`;
      if (document.execCommand("insertText", false, text)) events.push({ kind: "shown", text: word });
    },

    deleteWord(fraction: number) {
      const textBox = getTextBox();
      const matches = [...textBox.value.matchAll(/\S+\s*/g)];
      const match = matches[Math.floor(fraction * matches.length)];
      if (!match) return;
      textBox.focus();
      textBox.setSelectionRange(match.index, match.index + match[0].length);
      if (document.execCommand("delete")) events.push({ kind: "deleted", text: match[0] });
    },

    /** Saves an open edit, or cancels it if it is empty. */
    endEdit() {
      if (hasMatch(".edit-note")) findAll(".verbs .button:not([aria-disabled=true])").at(-1)?.click();
    },

    /** A headless browser reports every tab as visible. */
    setHidden(isHidden: boolean) {
      Object.defineProperty(document, "hidden", { value: isHidden, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
    },

    readView(): PageView {
      const hasUnsentRecord = Object.keys(localStorage).some((key) => key.startsWith("midturn:outbox:"));
      const isConnected = !joinTexts(".banner").includes("Reconnecting");
      return {
        isSettled: isConnected && !hasUnsentRecord && !hasMatch(".loading, .uploading"),
        isEditing: hasMatch(".edit-note"),
        hasOlderRows: hasMatch(".older"),
        hasApproval: hasMatch(".approval"),
        hasStop: hasMatch(".stop .button"),
        composer: readComposer(),
        rows: findAll("[data-kind]").map((row) => [
          `${row.dataset.kind}`,
          readMessage(row) || joinTexts(".markdown", row),
        ]),
        pending: findAll("[data-pending]").map(readMessage),
        queue: findAll(".strip li .text").map((text) => text.textContent),
        returned: findAll(".returned li").map(readMessage),
      };
    },
  };
  globalThis.instrument = api;
  return api;
}
