import { poll } from "./poll.js";

const mostRows = 50;
const chartsEvery = 5000;

export function followActivity(list) {
  const rows = list.querySelector("tbody");
  const [pause, state, older] = ["pause", "state", "older"].map((id) => document.getElementById(id));
  let paused = false, pointedAt = -Infinity, chartedAt = -Infinity, chartsStale = false;

  // Rows keep still for someone who is about to pick one.
  function isLive() {
    const held = performance.now() - pointedAt < 2000 || rows.contains(document.activeElement);
    const now = paused ? "Paused" : held ? "Held" : "Live";
    if (state.dataset.state !== now) state.textContent = state.dataset.state = now;
    return now === "Live";
  }
  for (const type of ["pointermove", "pointerdown"]) {
    list.addEventListener(type, (event) => {
      if (type === "pointerdown" || event.movementX || event.movementY) pointedAt = performance.now();
    });
  }
  pause.addEventListener("click", () => {
    paused = !paused;
    pause.textContent = paused ? "Resume" : "Pause";
    isLive();
  });

  function address() {
    const url = new URL(list.dataset.live, location);
    url.searchParams.set("after", list.dataset.last);
    if (chartsStale && performance.now() - chartedAt > chartsEvery) url.searchParams.set("charts", "");
    return isLive() && url;
  }

  function continueBefore(record) {
    const url = new URL(older.href);
    url.searchParams.set("before", record);
    older.href = url;
    older.hidden = false;
  }

  poll(1000, address, (reply) => {
    if (!isLive()) return; // it is asked for again
    const news = reply.getElementById("news").dataset;
    const fresh = [...reply.querySelectorAll("tr")];
    list.dataset.last = news.last;
    if (news.older === "0") {
      rows.prepend(...fresh);
    } else { // the list never hides a gap
      rows.replaceChildren(...fresh);
      continueBefore(news.older);
    }
    if (rows.children.length > mostRows) {
      [...rows.children].slice(mostRows).forEach((row) => row.remove());
      continueBefore(rows.lastElementChild.dataset.record);
    }
    document.getElementById("passed").textContent = reply.getElementById("passed").textContent;
    document.getElementById("holes").append(...reply.getElementById("holes").children);
    const charts = reply.getElementById("charts");
    if (charts) {
      document.getElementById("charts").replaceWith(charts);
      chartedAt = performance.now();
    }
    chartsStale = !charts && (chartsStale || fresh.length > 0);
  });
}
