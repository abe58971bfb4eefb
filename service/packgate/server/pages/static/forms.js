// A form with a data-outcome part is sent without leaving its page, so that an error or a preview
// costs nothing that was typed, and no file that was chosen.

function showError(outcome, words) {
  const alert = Object.assign(document.createElement("p"), { className: "error", role: "alert" });
  alert.textContent = words;
  outcome.replaceChildren(alert);
}

async function send(form, submitter, outcome) {
  const fields = new FormData(form, submitter);
  const body = form.enctype === "multipart/form-data" ? fields : new URLSearchParams(fields);
  const reply = await fetch(form.getAttribute("action"), { method: "POST", body });
  if (reply.redirected) return location.assign(reply.url);
  if (!reply.headers.get("content-type").startsWith("text/html")) {
    return showError(outcome, (await reply.json()).detail);
  }
  const answer = new DOMParser().parseFromString(await reply.text(), "text/html");
  const next = answer.querySelector("[data-outcome]");
  if (next) {
    outcome.replaceChildren(...next.childNodes);
    outcome.scrollIntoView({ block: "nearest" });
  } else {
    document.querySelector("main").replaceWith(answer.querySelector("main"));
    scrollTo(0, 0);
  }
}

addEventListener("submit", async (event) => {
  const form = event.target;
  const outcome = form.querySelector("[data-outcome]");
  if (!outcome) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  try {
    await send(form, event.submitter, outcome);
  } catch {
    showError(outcome, "The form could not be sent. Try again, and choose again any file that has changed.");
  }
  form.ariaBusy = null;
});

// A preview is of one file.
addEventListener("change", (event) => {
  if (event.target.type === "file") event.target.form.querySelector("[data-outcome]").replaceChildren();
});
