// How well the response cache does, and a form that purges it.
import { byId, element, inputById, setChildren, showFacts } from "./dom.js";
import { formatCount, formatKb } from "./format.js";
import { isConfirmed, order } from "./notice.js";

/** @type {Record<string, string>} */
const PURGE_EXAMPLES = { url: "/about/", prefix: "/blog/", tag: "product-7" };

/**
 * @param {Record<string, string>} pages
 * @param {string} words
 */
function purgePages(pages, words) {
  const application = inputById("purge-application").value;
  const body = application ? { ...pages, application } : pages;
  order("cache/purge", body, `Purged ${words}${application && ` in ${application}`}`);
}

async function purgeAllPages() {
  const consequence = "Each page runs its script again at its next visit.";
  if (await isConfirmed("Purge all pages?", consequence, "Purge all")) purgePages({}, "all pages");
}

/** @param {import("./api.js").CacheFigures} cache */
function showCache(cache) {
  const hits = cache.hits + cache.staleHits;
  const requests = hits + cache.misses;
  showFacts(byId("cache-facts"), {
    "Hit rate": requests > 0 ? `${(100 * hits / requests).toFixed(1)}%` : formatCount(null),
    "Hits": formatCount(hits),
    "Misses": formatCount(cache.misses),
    "Bypasses": formatCount(cache.bypasses),
    "Pages": formatCount(cache.pages),
    "Memory": formatKb(cache.bytes / 1024),
    "Evictions": formatCount(cache.evictions),
    "Purges": formatCount(Object.values(cache.purges).reduce((sum, count) => sum + count)),
  });
  setChildren(byId("purge-application"), ["", ...cache.applications].map((value) =>
    element("option", { value }, value || "All applications")));
}

/** @returns {import("./tabs.js").Tab} */
export function cacheTab() {
  const [kind, text] = [inputById("purge-kind"), inputById("purge-text")];
  const showExample = () => { text.placeholder = PURGE_EXAMPLES[kind.value]; };
  showExample();
  kind.addEventListener("change", showExample);
  byId("purge-all").addEventListener("click", purgeAllPages);
  byId("purge").addEventListener("submit", (event) => {
    event.preventDefault();
    purgePages({ [kind.value]: text.value.trim() }, text.value.trim());
  });
  return {
    id: "cache",
    title: "Cache",
    route: "cache",
    isOffered: (overview) => overview.hasCache,
    show: (_, cache) => showCache(cache),
  };
}
