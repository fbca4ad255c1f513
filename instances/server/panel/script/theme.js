// Light or dark: the system's, until the button is pressed.
import { byId } from "./dom.js";

const THEME_KEY = "velocity-theme";

/**
 * A browser may forbid storage. The choice then lasts as long as the page.
 * @param {(storage: Storage) => string | null | void} use
 */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch (error) {
    return null;
  }
}

export function setUpTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  let chosen = withStorage((storage) => storage.getItem(THEME_KEY));
  const isDark = () => (chosen ? chosen === "dark" : system.matches);
  const apply = () => {
    document.documentElement.classList.toggle("dark", isDark());
    byId("theme").setAttribute("aria-pressed", String(isDark()));
  };
  byId("theme").addEventListener("click", () => {
    const theme = isDark() ? "light" : "dark";
    chosen = theme;
    withStorage((storage) => storage.setItem(THEME_KEY, theme));
    apply();
  });
  system.addEventListener("change", apply);
  apply();
}
