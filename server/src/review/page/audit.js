// Measuring the result: answering a random sample of pairs, with no hint of what the rules made of them.

import * as api from "./api.js";
import { pairTable } from "./compare.js";
import { count, el, emptyState, heading, keyButton, number, pairName, undoButton } from "./elements.js";

const USUAL_SIZE = 200;

export async function auditView(page) {
  const { audit } = await api.audit();
  if (!audit) {
    return emptyState("This result is unchecked",
      el("p", {}, "Answer a random sample of pairs to learn how many merges are right, and how many are missing."),
      drawForm(page));
  }
  if (!audit.is_current) {
    return emptyState("The entities have changed since the last audit",
      audit.answered > 0 && el("p", {}, "Of the result as it was: ", audit.findings.join(" ")),
      drawForm(page));
  }
  const { isSkipped } = page.work;
  const next = audit.open.find((pair) => !isSkipped(pair));
  return next ? question(page, audit, next) : finished(page, audit);
}

async function question(page, audit, pair) {
  const answer = (same, words) => () =>
    page.act(() => page.work.audit(pair, same, `Answered that ${pairName(pair)} are ${words}.`));
  return [
    el("div", { class: "title" },
      heading("Audit: are these the same?"),
      el("label", { class: "progress" },
        `${number(audit.answered)} of ${number(audit.drawn)} answered`,
        el("progress", { max: audit.drawn, value: audit.answered }))),
    el("section", { class: "card review", "aria-label": "Pair" },
      pairTable(await api.pair(pair), page.summary, { isBlind: true }),
      el("div", { class: "answers" },
        keyButton("Same", "S", answer(true, "the same")),
        keyButton("Different", "D", answer(false, "different")),
        keyButton("Skip", "K ArrowRight", () => page.act(() => page.work.skip(pair))),
        undoButton(page))),
    el("section", { class: "card teaching", "aria-label": "What the audit shows" },
      el("p", {}, audit.answered > 0 ? audit.findings.join(" ") : "These answers measure the result, and do not change it.")),
  ];
}

function finished(page, { findings, cannot_see, open }) {
  const restore = () => page.act(() => page.work.restoreSkipped());
  return emptyState("What the audit shows",
    findings.map((finding) => el("p", { class: "finding" }, finding)),
    el("p", {}, cannot_see),
    el("div", { class: "buttons" },
      open.length > 0 && el("button", { click: restore }, `Answer the ${count(open.length, "skipped pair")}`),
      page.work.canUndo && undoButton(page)),
    drawForm(page));
}

function drawForm(page) {
  const size = el("input", { type: "number", min: 1, max: 10_000, value: USUAL_SIZE, required: true });
  const draw = async () => {
    const { pairs, earlier } = await api.drawAudit(size.valueAsNumber);
    return `Drew ${count(pairs, "pair")}.${earlier ? ` The earlier sample is kept as ${earlier}.` : ""}`;
  };
  const submit = (event) => {
    event.preventDefault();
    page.act(draw, "Drawing a sample…");
  };
  return el("form", { class: "buttons", submit },
    el("label", {}, "Pairs", size),
    el("button", { class: "primary" }, "Draw a sample"));
}
