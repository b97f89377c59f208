// On a folder: what the answers would change, and the button that applies them.

import * as api from "./api.js";
import { count, el, number, sentence } from "./elements.js";

/** The latest preview, which stays up until the next one comes. */
let shownPreview = null;
let isFetching = false;
let isOutdated = false;

/** Over the views, while there are answers that the folder has not taken in. */
export function applyBar(page) {
  const { teaching } = page.summary;
  if (!teaching?.is_behind) {
    shownPreview = null;
    return [];
  }
  if (!teaching.has_rules) return [el("p", {}, "Your answers are saved in decisions.csv. This folder has no rules.hil to apply them with.")];
  const words = teaching.can_learn
    ? "Your answers are saved. Apply them to learn the rules again and rewrite the folder."
    : "Your answers are saved. Applying them runs rules.hil as it is, so your own rules are kept.";
  if (teaching.can_learn) refreshPreview();
  return [
    el("div", { id: "preview", "aria-busy": isFetching }, (teaching.can_learn && shownPreview) || el("p", {}, words)),
    el("button", { class: "primary", click: () => page.act(apply, "Applying the answers…") }, "Apply answers"),
  ];
}

/** One request at a time, so that quick answers do not pile them up. */
async function refreshPreview() {
  isOutdated = true;
  if (isFetching) return;
  isFetching = true;
  while (isOutdated) {
    isOutdated = false;
    // The next answer will report a server that has gone.
    const { preview: figures } = await api.preview().catch(() => ({}));
    shownPreview = figures && preview(figures);
    if (shownPreview) document.getElementById("preview")?.replaceChildren(shownPreview);
  }
  isFetching = false;
  document.getElementById("preview")?.removeAttribute("aria-busy");
}

function preview({ answers, corrections, gained, lost, is_settled }) {
  const figure = (value, one, many) => el("li", {}, el("b", {}, number(value)), " ", value === 1 ? one : many);
  return el("section", { "aria-label": "What your answers change" },
    el("ul", {},
      figure(answers, "new answer", "new answers"),
      figure(corrections, "mistake put right", "mistakes put right"),
      figure(gained, "link to gain", "links to gain"),
      figure(lost, "link to drop", "links to drop")),
    el("p", { class: is_settled && "settled" }, is_settled
      ? "The last 20 changed almost nothing, so more would gain little."
      : "More answers are still likely to help."));
}

async function apply() {
  const { before, after } = await api.apply();
  const change = before === after ? "as before" : `where there were ${number(before)}`;
  return `The answers are applied. The folder has ${count(after, "entity", "entities")}, ${change}.`;
}

export function teachingPanel({ summary: { teaching } }) {
  const content = teaching?.has_rules && panelContent(teaching);
  return content && el("section", { class: "card teaching", "aria-label": "About your answers" }, content);
}

function panelContent({ can_learn, is_loading, fault, is_behind }) {
  if (fault) return el("p", {}, "The rules could not be run, so the questions do not follow your answers. ", sentence(fault));
  if (is_loading) return el("p", {}, "The rules are still running. The questions will follow your answers once they are done.");
  if (!can_learn) return el("p", {}, "These rules are your own, so answers decide their pairs and leave the weights as they are.");
  return !is_behind && el("p", {}, "Each answer decides its pair, and teaches the rules about all pairs like it.");
}
