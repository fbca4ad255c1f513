// Posts a form and follows a stream, then leaves what it saw in the note "report".

const note = (name, body) => fetch(`/note.php?name=${name}`, { method: "POST", body });

async function post() {
  const form = new FormData();
  form.append("file", await (await fetch("/large.bin")).blob());
  return (await fetch("/describe.php", { method: "POST", body: form })).json();
}

function follow() {
  return new Promise((resolve, reject) => {
    const source = new EventSource("/events.php");
    const events = [];
    source.onerror = () => reject(new Error("the stream broke off"));
    source.onmessage = ({ data }) => {
      if (events.push(data) === 3) {
        source.close();
        resolve(events);
      }
      note(`seen-${data}`, "");
    };
  });
}

async function visit() {
  const image = document.querySelector("img");
  const [posted, events] = await Promise.all([post(), follow()]);
  const loads = performance.getEntries().filter((entry) => entry.nextHopProtocol);
  return {
    width: image.naturalWidth,
    margin: getComputedStyle(image).marginLeft,
    posted,
    events,
    protocols: Object.fromEntries(
      loads.map((entry) => [new URL(entry.name).pathname, entry.nextHopProtocol]),
    ),
  };
}

addEventListener("load", async () => {
  note("report", JSON.stringify(await visit().catch((error) => ({ error: `${error}` }))));
});
