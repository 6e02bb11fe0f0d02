const failing = new Set();

// poll fetches address() again and again, unless that is empty or the tab is
// hidden. It has one request out at a time and rests longer after a slow one,
// so a page cannot keep the router busy.
export async function poll(every, address, show) {
  for (let rest = every; ; ) {
    await new Promise((wake) => setTimeout(wake, rest));
    const url = !document.hidden && address();
    const began = performance.now();
    failing.delete(show);
    if (!url) continue;
    let page;
    try {
      const reply = await fetch(url, { signal: AbortSignal.timeout(10_000) });
      if (reply.status === 401) {
        document.getElementById("lost").hidden = true;
        document.getElementById("signed-out").hidden = false;
        return;
      }
      if (reply.ok) page = new DOMParser().parseFromString(await reply.text(), "text/html");
    } catch {
      // The notice below says so.
    }
    if (page) show(page);
    else failing.add(show);
    document.getElementById("lost").hidden = failing.size === 0;
    rest = Math.min(Math.max(every, 4 * (performance.now() - began)), 10_000);
  }
}
