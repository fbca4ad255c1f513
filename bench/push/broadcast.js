// The broadcast of ws's own manual: the body of a POST goes to every client.
/* eslint-env node */
const {createServer} = require("node:http");
const {WebSocket, WebSocketServer} = require("ws");

const server = createServer((request, response) => {
  /** @type {Buffer[]} */
  const pieces = [];
  request.on("data", (piece) => pieces.push(piece));
  request.on("end", () => {
    const message = Buffer.concat(pieces);
    for (const client of sockets.clients) {
      if (client.readyState === WebSocket.OPEN) client.send(message, {binary: false});
    }
    response.end();
  });
});
const sockets = new WebSocketServer({server});

server.listen(Number(process.argv[2]), "127.0.0.1", () => console.log("listening"));
