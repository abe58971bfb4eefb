// Keeps a page true. Its parts that are marked data-live are fetched again, for as long as it has any.

// The back/forward cache would bring back a form that was already sent, or a page after signing out.
addEventListener("pageshow", (event) => {
  if (!event.persisted) return;
  document.body.hidden = true;
  location.reload();
});

// Back to a page that answered a form then loads it, and does not ask to send the form again.
history.replaceState(null, "", location.href);

function tell(words) {
  const notice = document.getElementById("outdated");
  if (notice.textContent !== words) notice.textContent = words;
}

function hasTyping() {
  const fields = document.querySelectorAll("input:not([type=hidden]), textarea");
  return [...fields].some((field) => field.type !== "checkbox" && field.value !== field.defaultValue);
}

// The link or button that had the focus has it again afterwards.
function replace(part, next) {
  const target = (element) => element.getAttribute("href") ?? element.form?.getAttribute("action");
  const focused = part.contains(document.activeElement) && target(document.activeElement);
  part.replaceWith(next);
  if (!focused) return;
  const same = [...next.querySelectorAll("a, button")].find((element) => target(element) === focused);
  same?.focus({ preventScroll: true });
}

async function refresh() {
  const reply = await fetch(location.href, { signal: AbortSignal.timeout(10_000) });
  if (reply.status >= 500) throw new Error(reply.statusText);
  if (reply.redirected || !reply.ok) return location.reload();
  const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
  const version = (page) => page.querySelector("main").dataset.version;
  if (version(fresh) !== version(document)) {
    return hasTyping() ? tell("This page is out of date. Load it again to see what changed.") : location.reload();
  }
  tell("");
  for (const part of document.querySelectorAll("[data-live]")) {
    const next = fresh.getElementById(part.id);
    // A part that is being clicked waits, or the click would be lost.
    if (next && next.textContent !== part.textContent && !part.matches(":active")) replace(part, next);
  }
}

async function keepRefreshing() {
  if (!document.querySelector("[data-live]")) return;
  try {
    if (!document.hidden) await refresh();
  } catch {
    tell("The server does not answer, so this page may be out of date. It keeps trying.");
  }
  setTimeout(keepRefreshing, 1500);
}
setTimeout(keepRefreshing, 1000);
