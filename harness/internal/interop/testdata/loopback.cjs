// server-everything listens on a fixed port of every interface. Loaded before
// it, this gives it a free loopback port, prints the origin, and ends it with the test.
const { Server } = require("node:net");

const listen = Server.prototype.listen;
Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () => {
    console.log(`http://127.0.0.1:${this.address().port}`);
    console.log = () => {}; // nobody reads the rest
  });
};
process.stdin.on("end", () => process.exit()).resume();
