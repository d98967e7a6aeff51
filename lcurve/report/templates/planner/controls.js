// The page itself. Text reaches it through textContent alone.

const byId = (id) => document.getElementById(id);

async function copyGrant() {
  getSelection().selectAllChildren(byId("grant-text"));
  const isCopied = await navigator.clipboard?.writeText(byId("grant-text").textContent).then(() => true, () => false);
  byId("copy").textContent = isCopied ? "Copied" : "Selected: press Ctrl+C";
}

async function start() {
  for (const link of document.querySelectorAll("a[download]")) {
    Object.assign(link, { href: link.closest("figure").querySelector("img").src, hidden: false });
  }
  Object.assign(byId("copy"), { onclick: copyGrant, hidden: false });
}

start();
