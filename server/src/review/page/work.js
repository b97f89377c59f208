// What this tab has done, so that it can be undone.

import * as api from "./api.js";
import { pairKey, pairName } from "./elements.js";
import { signature } from "./steward.js";

/** Each action resolves to a sentence that reports it. */
export class Work {
  #page;
  #storageKey;
  /** The latest last: `{ kind, pairs, same, action, report }`, of the kind "decision", "audit" or "skip". */
  #steps;

  constructor(page) {
    const { kind, name } = page.summary;
    this.#page = page;
    // The same address may serve other data later.
    this.#storageKey = `steps ${kind} ${name}`;
    this.#steps = JSON.parse(sessionStorage.getItem(this.#storageKey)) ?? [];
  }

  get canUndo() {
    return this.#steps.length > 0;
  }

  /** The records of the decision that an undo would take back. */
  get lastDecided() {
    const step = this.#steps.at(-1);
    return step?.kind === "decision" ? step.pairs.flat() : [];
  }

  /** Gives a test of whether a pair has been skipped. */
  get isSkipped() {
    const keys = new Set(this.#steps.filter(({ kind }) => kind === "skip").map(({ pairs }) => pairKey(pairs[0])));
    return (pair) => keys.has(pairKey(pair));
  }

  async decide(pairs, same, report) {
    const { action } = await api.decide(pairs, same, signature(this.#page.summary), this.#page.summary.cursor);
    return this.#add({ kind: "decision", pairs, same, action, report });
  }

  async audit(pair, same, report) {
    await api.answerAudit(pair, same);
    return this.#add({ kind: "audit", pairs: [pair], report });
  }

  skip(pair) {
    return this.#add({ kind: "skip", pairs: [pair], report: `Skipped ${pairName(pair)}.` });
  }

  restoreSkipped() {
    this.#keep((step) => step.kind !== "skip");
    return "The skipped pairs are back.";
  }

  async undoLast() {
    const step = this.#steps.at(-1);
    const forget = () => this.#keep((other) => other !== step);
    try {
      if (step.kind === "decision") await api.undo(step, signature(this.#page.summary));
      if (step.kind === "audit") await api.answerAudit(step.pairs[0], null);
    } catch (failure) {
      // Someone else has undone or replaced it, and it must not block the steps before it.
      if (failure.isStale) forget();
      throw failure;
    }
    forget();
    return `Undone: ${step.report[0].toLowerCase()}${step.report.slice(1)}`;
  }

  /** Takes back an action of anyone's, as the server lists it. */
  async withdraw(action) {
    await api.undo(action, signature(this.#page.summary));
    const keys = new Set(action.pairs.map(pairKey));
    this.#keep((step) => step.kind !== "decision" || !step.pairs.every((pair) => keys.has(pairKey(pair))));
    return `Undid the decision on ${pairName(action.records)}${action.pairs.length > 1 ? ", and the others with it" : ""}.`;
  }

  #add(step) {
    this.#steps.push(step);
    this.#keep(() => true);
    return step.report;
  }

  #keep(isKept) {
    this.#steps = this.#steps.filter(isKept);
    sessionStorage.setItem(this.#storageKey, JSON.stringify(this.#steps));
  }
}
