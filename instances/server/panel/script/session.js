// Logging in and out. A script cannot remove the login's cookie, so a logout first sets a second
// one. The server ends any login that comes with it, even if this page has been closed by then.
import { post } from "./api.js";
import { order } from "./notice.js";

const LOGOUT_COOKIE = `velocity_logout${location.port ? `_${location.port}` : ""}`;
const LOGIN_SECONDS = 12 * 3600;
const LOGOUT_RETRY_MS = 1000;

/** @param {number} seconds */
function keepLogoutCookie(seconds) {
  document.cookie = `${LOGOUT_COOKIE}=1; Max-Age=${seconds}; SameSite=Strict`;
}

/** Whether the server has yet to hear of a logout. */
export function isLoggingOut() {
  return document.cookie.split("; ").includes(`${LOGOUT_COOKIE}=1`);
}

let lastLogout = Promise.resolve();

/** One at a time, or a late answer could remove the cookie of the next login. */
function finishLogout() {
  const finish = async () => {
    if (!isLoggingOut()) return;
    await post("logout", {});
    keepLogoutCookie(0);
  };
  lastLogout = lastLogout.then(finish, finish);
  return lastLogout;
}

/** Tells the server as soon as it answers. */
export function endLogin() {
  const tell = () => finishLogout().catch(() => setTimeout(tell, LOGOUT_RETRY_MS));
  keepLogoutCookie(LOGIN_SECONDS);
  if (isLoggingOut()) tell();
  else order("logout", {}, "Logged out"); // This browser lets no script set a cookie.
}

/** @param {string} token */
export async function beginLogin(token) {
  await finishLogout();
  await post("login", { token });
}
