// While a page has parts marked data-live, they are fetched again. A part that holds the focus waits.
async function refresh() {
  if (!document.querySelector("[data-live]")) return;
  try {
    if (!document.hidden) {
      const reply = await fetch(location.href);
      if (reply.redirected) return location.reload();
      const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
      const version = (page) => page.querySelector("main").dataset.version;
      const typing = document.activeElement.matches("input, textarea");
      if (reply.ok && version(fresh) !== version(document) && !typing) return location.reload();
      for (const part of document.querySelectorAll("[data-live]")) {
        const next = fresh.getElementById(part.id);
        if (next && !part.contains(document.activeElement) && next.innerHTML !== part.innerHTML) {
          part.replaceWith(next);
        }
      }
    }
  } catch {
    // The server is restarting.
  }
  setTimeout(refresh, 1500);
}
setTimeout(refresh, 1000);
