<!doctype html>
<meta charset="utf-8">
<meta name="csrf-token" content="{{ csrf_token() }}">
<title>Chat</title>
<script src="/pusher.js"></script>
<script type="module">
  import Echo from "/echo.js";

  const user = new URLSearchParams(location.search).get("user");
  const echo = new Echo({
    broadcaster: "pusher",
    key: @json(config('broadcasting.connections.pusher.key')),
    cluster: "",
    wsHost: location.hostname,
    wsPort: location.port,
    wssPort: location.port,
    forceTLS: location.protocol === "https:",
    enabledTransports: ["ws", "wss"],
    auth: {headers: {"X-User": user}},
  });

  window.notes = [];
  const note = (text) => window.notes.push(text);

  echo.channel("news")
    .subscribed(() => note("news"))
    .listen("MessageSent", (event) => note(`news: ${event.text}`));
  for (const name of ["ann", "bob"]) {
    echo.private(`inbox.${name}`)
      .subscribed(() => note(`inbox of ${name}`))
      .error((error) => note(`${error.status} for the inbox of ${name}`))
      .listen("MessageSent", (event) => note(`for ${name}: ${event.text}`));
  }
  window.room = echo.join("room")
    .here((members) => note(`here: ${members.map((member) => member.name).sort()}`))
    .joining((member) => note(`joining: ${member.name}`))
    .leaving((member) => note(`leaving: ${member.name}`))
    .listenForWhisper("typing", (event) => note(`typing: ${event.name}`))
    .listen("MessageSent", (event) => note(`room: ${event.text}`));

  window.post = async (path, text) => {
    const headers = {"X-CSRF-TOKEN": @json(csrf_token()), "X-Socket-ID": echo.socketId()};
    return (await fetch(path, {method: "POST", headers, body: new URLSearchParams({text})})).status;
  };
</script>
