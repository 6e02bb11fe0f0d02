// The router draws every page. This script only keeps them fresh, and puts in
// nothing but the router's own markup and plain text.
import { poll } from "./poll.js";
import { followActivity } from "./activity.js";
import { countDown, followApprovals } from "./approvals.js";
import { narrowForm } from "./hookform.js";

// Signing in hands over the seal that every change must carry: see grant in signin.go.
const tag = document.documentElement.dataset.tag;
if (tag && location.hash.startsWith("#seal=" + tag)) {
  const seal = location.hash.slice("#seal=".length);
  history.replaceState(null, "", location.pathname + location.search);
  localStorage.setItem("seal", seal);
}
document.addEventListener("formdata", ({ target, formData }) => {
  if (target.method === "post") formData.set("seal", localStorage.getItem("seal") ?? "");
  else for (const [name, value] of [...formData]) if (value === "") formData.delete(name);
});

document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
  else if (event.submitter?.dataset.busy) event.submitter.textContent = event.submitter.dataset.busy;
});

document.querySelector("[data-back]")?.addEventListener("click", () => history.back());

// What is typed but not saved would not be published.
document.getElementById("yaml")?.addEventListener("input", () => (document.getElementById("publish").disabled = true));

function step(by) {
  const stops = [...document.querySelectorAll("[data-stop]")];
  stops[Math.max(stops.indexOf(document.activeElement) + by, 0)]?.focus();
}
const shortcuts = {
  j: () => step(1),
  k: () => step(-1),
  p: () => document.getElementById("pause")?.click(),
  "/": () => document.querySelector("[role=search] input")?.focus(),
};
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, textarea, select") || !shortcuts[event.key]) return;
  event.preventDefault();
  shortcuts[event.key]();
});

if (document.body.matches(".app")) {
  poll(3000, () => "/console/pulse", (reply) => document.getElementById("waiting")?.replaceChildren(...reply.body.childNodes));
}
for (const [selector, start] of Object.entries({
  "[data-live]": followActivity,
  "#questions": followApprovals,
  ".question, #questions": countDown,
  "#hook": narrowForm,
})) {
  const element = document.querySelector(selector);
  if (element) start(element);
}
document.documentElement.dataset.ready = "";
