const form = /** @type {HTMLFormElement} */ (document.querySelector("form"));
const state = /** @type {HTMLElement} */ (document.querySelector("#state"));
const messages = /** @type {HTMLElement} */ (document.querySelector("#messages"));

/** @param {{text: string, at: string}} message */
function show({ text, at }) {
  const time = document.createElement("time");
  time.textContent = new Date(at).toLocaleTimeString();
  const item = document.createElement("li");
  item.append(time, text);
  messages.prepend(item);
}

// It begins with the hub's history. After a break, the browser asks for what it has missed.
const events = new EventSource("/.well-known/mercure?topic=chat&lastEventID=earliest");
events.onopen = () => (state.textContent = "Connected");
events.onerror = () => (state.textContent = "Reconnecting…");
events.onmessage = (event) => show(JSON.parse(event.data));

form.onsubmit = async (event) => {
  event.preventDefault();
  const request = fetch(form.action, { method: "POST", body: new FormData(form) });
  const answer = await request.catch(() => null);
  if (answer?.ok) form.reset();
  else state.textContent = "The message was not sent";
};
