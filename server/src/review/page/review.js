// Deciding pairs: the next question, or two records that the steward has picked.

import * as api from "./api.js";
import { areMerged, pairTable } from "./compare.js";
import { decisionList } from "./decisions.js";
import {
  count, el, emptyState, entityUrl, heading, idOf, keyButton, number, pairName, scoreText, undoButton,
} from "./elements.js";
import { reasonField } from "./steward.js";
import { teachingPanel } from "./teaching.js";

/** A comparison that adds less than so many bits is no reason, and no more than so many are given each way. */
const LEAST_BITS = 0.5;
const MOST_REASONS = 5;

export async function reviewView(page) {
  const refused = page.refusedPair && (await api.pair(page.refusedPair).catch(() => null));
  if (refused) {
    const next = keyButton("Next", "K ArrowRight", () => page.act(() => null));
    return [
      el("div", { class: "title" }, heading("Are these the same?")),
      pairCard(page, refused, [...answerButtons(page, page.refusedPair), next, undoButton(page)]),
    ];
  }
  const { next, pending, skipped } = await firstUnskipped(page.work);
  if (!next) return [pending > 0 ? allSkipped(page, pending) : allDone(page), teachingPanel(page)];
  const { doubtful, decided } = page.summary;
  const parts = [count(doubtful, "doubtful pair"), skipped > 0 && `${skipped} skipped`, `${number(decided)} decided`];
  const skip = keyButton("Skip", "K ArrowRight", () => page.act(() => page.work.skip(next.records)));
  return [
    el("div", { class: "title" },
      heading("Are these the same?"),
      el("p", { class: "progress" }, parts.filter(Boolean).join(" · "))),
    pairCard(page, { ...(await api.pair(next.records)), score: next.score }, [...answerButtons(page, next.records), skip, undoButton(page)]),
    teachingPanel(page),
  ];
}

async function firstUnskipped({ isSkipped }) {
  for (let offset = 0; ; ) {
    const { pending, pairs } = await api.queue(offset);
    const place = pairs.findIndex(({ records }) => !isSkipped(records));
    if (place >= 0) return { next: pairs[place], pending, skipped: offset + place };
    offset += pairs.length;
    if (pairs.length === 0 || offset >= pending) return { pending };
  }
}

export async function pairView(page, parameters) {
  const [sources, keys] = [parameters.getAll("source"), parameters.getAll("key")];
  const pair = await api.pair([0, 1].map((end) => ({ source: sources[end] ?? "", key: keys[end] ?? "" })));
  const records = pair.records.map(idOf);
  const back = () => history.replaceState(null, "", entityUrl(records[0]));
  return [
    el("div", { class: "title" }, heading("Are these the same?"), !areMerged(pair.records) && el("p", {}, "“Same” merges both whole entities.")),
    pairCard(page, pair, answerButtons(page, records, back)),
  ];
}

function answerButtons(page, pair, after = () => {}) {
  const answer = (same, words) => () => page.act(async () => {
    const report = await page.work.decide([pair], same, `Decided that ${pairName(pair)} are ${words}.`).catch((failure) => {
      if (failure.status === 409) page.refusedPair = pair;
      throw failure;
    });
    after();
    return report;
  });
  return [keyButton("Same", "S", answer(true, "the same")), keyButton("Different", "D", answer(false, "different"))];
}

function pairCard(page, pair, buttons) {
  const [{ score, rule }, isMerged] = [pair, areMerged(pair.records)];
  return el("section", { class: "card review", "aria-label": "Pair" },
    pairTable(pair, page.summary),
    el("div", { class: "evidence" },
      el("p", {},
        el("span", { class: isMerged ? "tag same" : "tag" }, isMerged ? "Now merged" : "Now apart"),
        score !== null && el("b", {}, `Score ${scoreText(score)}`),
        rule !== null && !isMerged && el("span", {}, `The rule “${rule}” accepted it, but a check or a rival kept them apart.`),
        el("span", { class: "legend" }, el("mark", {}, "Marked"), " text differs")),
      reasons("For", pair.weights.filter(({ bits }) => bits >= LEAST_BITS)),
      reasons("Against", pair.weights.filter(({ bits }) => bits <= -LEAST_BITS))),
    pair.actions?.length > 0 && decisionList(page, pair.actions),
    reasonField(page.summary),
    el("div", { class: "answers" }, buttons));
}

function reasons(title, weights) {
  const strongest = weights.toSorted((a, b) => Math.abs(b.bits) - Math.abs(a.bits)).slice(0, MOST_REASONS);
  const reason = ({ comparison, level, bits }) => el("span", { title: `${level}. Each point doubles the odds.` },
    comparison === "whole" ? "whole record" : comparison.replaceAll("_", " "), " ",
    el("b", {}, `${bits > 0 ? "+" : "−"}${Math.abs(bits).toFixed(1)}`));
  return strongest.length > 0 && el("p", { class: `reasons ${title.toLowerCase()}` }, el("em", {}, title), strongest.map(reason));
}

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
