// Deciding pairs: the queue of doubtful ones, the decisions made, and taking them back.

import * as api from "./api.js";
import { count, el, emptyState, heading, idOf, nameOf, pairTable, recordLink, scoreText, timeOf } from "./table.js";

/** Names two records, whichever comes first. */
export const pairKey = (pair) => JSON.stringify(pair.map(({ source, key }) => [source, key]).sort());
const pairName = (pair) => pair.map(nameOf).join(" and ");

/** What this tab has done. Each action resolves to a sentence that reports it. */
export class Work {
  #storageKey;
  #skipped;
  /** The latest last: `{ pairs, isSkip, report }`. */
  #steps;

  constructor({ kind, name }) {
    // The same address may serve other data later.
    this.#storageKey = `work ${kind} ${name}`;
    const saved = JSON.parse(sessionStorage.getItem(this.#storageKey));
    this.#skipped = new Set(saved?.skipped);
    this.#steps = saved?.steps ?? [];
  }

  get canUndo() {
    return this.#steps.length > 0;
  }

  /** The records of the decision that an undo would take back. */
  get lastDecided() {
    const step = this.#steps.at(-1);
    return step && !step.isSkip ? step.pairs.flat() : [];
  }

  isSkipped(pair) {
    return this.#skipped.has(pairKey(pair));
  }

  async decide(pairs, answer, report) {
    await api.decide(pairs, answer);
    this.#steps.push({ pairs, report });
    this.#save();
    return report;
  }

  skip(pair) {
    const report = `Skipped ${pairName(pair)}.`;
    this.#skipped.add(pairKey(pair));
    this.#steps.push({ pairs: [pair], isSkip: true, report });
    this.#save();
    return report;
  }

  restoreSkipped() {
    this.#skipped.clear();
    this.#steps = this.#steps.filter((step) => !step.isSkip);
    this.#save();
    return "The skipped pairs are back.";
  }

  async undoLast() {
    const { pairs, isSkip, report } = this.#steps.at(-1);
    if (isSkip) this.#forget(pairs);
    else await this.withdraw(pairs);
    return `Undone: ${report[0].toLowerCase()}${report.slice(1)}`;
  }

  async withdraw(pairs) {
    await api.decide(pairs, "undo").catch((failure) => {
      // Someone else has undone it, and it must not block the steps before it.
      if (failure.status === 404) this.#forget(pairs);
      throw failure;
    });
    this.#forget(pairs);
    return `Undid the decision on ${pairs.map(pairName).join(", ")}.`;
  }

  #forget(pairs) {
    const keys = new Set(pairs.map(pairKey));
    for (const key of keys) this.#skipped.delete(key);
    for (const step of this.#steps) step.pairs = step.pairs.filter((pair) => !keys.has(pairKey(pair)));
    this.#steps = this.#steps.filter((step) => step.pairs.length > 0);
    this.#save();
  }

  #save() {
    sessionStorage.setItem(this.#storageKey, JSON.stringify({ skipped: [...this.#skipped], steps: this.#steps }));
  }
}

export async function reviewView(page) {
  const { next, pending, skipped } = await firstUnskipped(page.work);
  if (next) return [progress(page.summary.decided, pending, skipped), pairCard(page, next)];
  return pending > 0 ? allSkipped(page, pending) : allDone(page);
}

async function firstUnskipped(work) {
  for (let offset = 0; ; ) {
    const { pending, pairs } = await api.pairs(offset);
    const place = pairs.findIndex(({ left, right }) => !work.isSkipped([left, right]));
    if (place >= 0) return { next: pairs[place], pending, skipped: offset + place };
    offset += pairs.length;
    if (pairs.length === 0 || offset >= pending) return { pending };
  }
}

function progress(decided, pending, skipped) {
  const parts = [`${count(pending, "pair")} to review`, skipped > 0 && `${skipped} skipped`, `${decided} decided`];
  return el("div", { class: "title" },
    heading("Are these the same?"),
    el("label", { class: "progress" },
      parts.filter(Boolean).join(" · "),
      el("progress", { max: decided + pending, value: decided })));
}

function pairCard(page, { left, right, score, rule }) {
  const pair = [left, right].map(idOf);
  const answer = (verdict, words) => () =>
    page.act(() => page.work.decide([pair], verdict, `Decided that ${pairName(pair)} are ${words}.`));
  return el("section", { class: "card review", "aria-label": "Doubtful pair" },
    pairTable(left, right),
    el("p", { class: "evidence" },
      score !== null && el("b", {}, `Score ${scoreText(score)}`),
      rule !== null && el("span", {}, `The rule “${rule}” accepted it, but a check or a tie kept it unlinked.`),
      el("span", { class: "legend" }, el("mark", {}, "Marked"), " text differs")),
    el("div", { class: "answers" },
      keyButton("Same", "S", answer("same", "the same")),
      keyButton("Different", "D", answer("different", "different")),
      keyButton("Skip", "K ArrowRight", () => page.act(() => page.work.skip(pair))),
      undoButton(page)));
}

/** A button that each of `keys` presses too. */
function keyButton(label, keys, click, disabled = false) {
  return el("button", { id: label.toLowerCase(), "aria-keyshortcuts": keys, click, disabled },
    label, el("kbd", { "aria-hidden": true }, keys[0]));
}

export const undoButton = (page) => keyButton("Undo", "U", page.undo, !page.work.canUndo);

function allSkipped(page, pending) {
  const restore = () => page.act(() => page.work.restoreSkipped());
  return emptyState("Only skipped pairs are left",
    el("p", {}, `You have skipped ${count(pending, "pair")}.`),
    el("div", { class: "buttons" },
      el("button", { class: "primary", click: restore }, "Review skipped pairs"),
      undoButton(page)));
}

function allDone(page) {
  const { decided, records, entities } = page.summary;
  const state = decided > 0 ? "No doubtful pair is left." : "The rules found no doubtful pair.";
  return emptyState("Nothing to review",
    el("p", {}, `${state} Search to look at ${count(records, "record")} in ${count(entities, "entity", "entities")}.`),
    page.work.canUndo && el("div", { class: "buttons" }, undoButton(page)));
}

export async function decisionsView(page) {
  const { decisions } = await api.decisions();
  if (decisions.length === 0) {
    return emptyState("No decisions yet", el("p", {}, "Each answer will be listed here, where it can be undone."));
  }
  const total = Math.max(page.summary.decided, decisions.length);
  const extent = total > decisions.length ? `The latest ${decisions.length} of ` : "";
  return [
    el("div", { class: "title" }, heading("Decisions"), el("p", {}, extent, count(total, "decision"))),
    decisionList(page, decisions),
  ];
}

export function decisionList(page, decisions) {
  const item = ({ left, right, same, at }) => {
    const undo = () => page.act(() => page.work.withdraw([[left, right]]));
    return el("li", {},
      el("span", { class: same ? "tag same" : "tag different" }, same ? "Same" : "Different"),
      el("span", { class: "grow" }, recordLink(left), " and ", recordLink(right)),
      at && timeOf(at),
      el("button", { "aria-label": `Undo the decision on ${pairName([left, right])}`, click: undo }, "Undo"));
  };
  return el("ul", { class: "card rows decisions" }, decisions.map(item));
}
