import { poll } from "./poll.js";

function close(question, why) {
  question.classList.add("closed");
  question.querySelector("fieldset")?.setAttribute("disabled", "");
  const timer = question.querySelector("[role=timer]");
  timer.removeAttribute("data-left");
  timer.className = "pill idle";
  timer.textContent = why;
}

// New questions go last and answered ones stay, so no button moves under a finger.
export function followApprovals(list) {
  poll(2000, () => "/console/approvals", (reply) => {
    for (const question of list.querySelectorAll(".question:not(.closed)")) {
      if (!reply.getElementById(question.id)) close(question, "no longer waits");
    }
    list.lastElementChild.before(...[...reply.querySelectorAll(".question")].filter(({ id }) => !document.getElementById(id)));
  });
}

// The router says how long is left, since the two clocks may differ.
export function countDown() {
  const ends = new WeakMap();
  const tick = () => {
    for (const timer of document.querySelectorAll("[data-left]")) {
      if (!ends.has(timer)) ends.set(timer, Date.now() + 1000 * timer.dataset.left);
      const left = Math.ceil((ends.get(timer) - Date.now()) / 1000);
      const [hours, minutes] = [Math.floor(left / 3600), Math.floor(left / 60) % 60];
      if (left <= 0) close(timer.closest(".question"), "expired");
      else timer.textContent = hours ? `${hours} h ${minutes} min left` : `${minutes} min ${left % 60} s left`;
    }
  };
  tick();
  setInterval(tick, 500);
}
