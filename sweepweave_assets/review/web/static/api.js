// Calls to the review API, and the message that the page shows after an action.
import { request } from "../base.js";

export const byId = (id) => document.getElementById(id);
export const get = async (path, query = {}) => (await request("GET", `api/${path}?${new URLSearchParams(query)}`)).json();
export const post = async (path, body = {}, signal) => (await request("POST", `api/${path}`, body, signal)).json();
export const figure = (quality) => (quality === null ? "–" : shortScore(quality));
export const link = (href, ...children) => Object.assign(element("a", ...children), { href });

let fading;
export function toast(text, tone = "good") {
  Object.assign(byId("toast"), { textContent: text, className: `notice ${tone}`, hidden: false });
  clearTimeout(fading);
  fading = setTimeout(() => (byId("toast").hidden = true), tone === "bad" ? 15_000 : 5000);
}

addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  toast(event.reason.message, "bad");
});

/** Build a table. Each row is a list of `td` elements, or of their contents. */
export function table(headings, rows) {
  const cell = (content) => (content?.tagName === "TD" ? content : element("td", content));
  const head = element("thead", element("tr", headings.map((text) => element("th", text))));
  return element("table", head, element("tbody", rows.map((row) => element("tr", row.map(cell)))));
}
