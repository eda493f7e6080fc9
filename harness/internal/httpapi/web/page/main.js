// Signs in, and passes the address and the events on to the three panes.
import { client, follow } from "./api.js";
import * as chat from "./chat.js";
import { $, warn } from "./dom.js";
import * as fleet from "./fleet.js";
import * as sessions from "./sessions.js";

let following;

function refresh() {
  sessions.refresh();
  fleet.refresh();
  chat.refresh();
}

function onEvent(event) {
  if (event.type === "events_missed") return refresh();
  fleet.onEvent(event);
  sessions.onEvent(event);
  chat.onEvent(event);
}

function connect() {
  following?.abort();
  following = new AbortController();
  follow(following.signal, {
    onEvent,
    onOpen() {
      $("offline").hidden = true;
      refresh();
    },
    onBreak(error) {
      if (error?.code === "no_folder") {
        following.abort();
        warn(error);
      } else {
        $("offline").hidden = false;
      }
    },
  });
}

/** Takes the token out of the address. It is kept for this tab only, since another program may get the port later. */
function route() {
  const place = new URLSearchParams(location.hash.slice(1));
  if (place.has("token")) {
    sessionStorage.token = place.get("token");
    place.delete("token");
    history.replaceState(null, "", place.size ? `#${place}` : "/");
  }
  const token = sessionStorage.token ?? "", dir = place.get("dir") ?? client.dir;
  $("login").hidden = Boolean(token);
  $("app").hidden = !token;
  if (!token) return $("token").focus();
  if (token !== client.token || dir !== client.dir) {
    Object.assign(client, { token, dir });
    connect();
  }
  $("side").classList.remove("open");
  sessions.select(place.get("session"));
  chat.open(place.get("session"));
}

client.onRefused = () => {
  following?.abort();
  client.token = sessionStorage.token = "";
  $("login-error").textContent = "The server does not take that token.";
  route();
};

// A session works in the folder where it began, so that is the fleet to show.
chat.hooks.onFolder = (dir) => {
  if (dir === client.dir) return;
  client.dir = dir;
  connect();
};

$("login").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.token = $("token").value.trim();
  $("alert").replaceChildren();
  route();
};
$("toggle-side").onclick = () => $("side").classList.toggle("open");
$("toggle-fleet").onclick = () => $("fleet").classList.toggle("open");
addEventListener("hashchange", route);
route();
