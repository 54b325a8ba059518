// Sends a form that has `data-send` to the JSON API, and shows a refusal beside it.
"use strict";

document.addEventListener("submit", async (event) => {
  const form = event.target;
  const method = form.dataset.send;
  if (!method) return;
  event.preventDefault();
  if (form.sending) return;
  form.sending = true;
  form.querySelector(".refusal")?.remove();
  try {
    const response = await fetch(form.getAttribute("action"), {
      method,
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(Object.fromEntries(new FormData(form))),
    });
    if (!response.ok) throw new Error((await response.json()).detail);
    if ("reload" in form.dataset) return location.reload();
    form.reset();
    document.dispatchEvent(new Event("sent"));
  } catch (error) {
    const reason = error.name === "Error" ? error.message : "spillover did not answer, so this may not have been saved.";
    form.append(Object.assign(document.createElement("p"), { className: "refusal", role: "alert", textContent: reason }));
  } finally {
    form.sending = false;
  }
});
