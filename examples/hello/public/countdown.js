const launch = document.getElementById("launch");
const count = document.getElementById("count");

launch.addEventListener("click", () => {
  const events = new EventSource("/countdown");
  const finish = (text) => {
    events.close();
    count.value = text;
    launch.disabled = false;
  };
  launch.disabled = true;
  events.addEventListener("message", (event) => (count.value = event.data));
  events.addEventListener("done", (event) => finish(event.data));
  events.addEventListener("error", () => finish("The server has gone."));
});
