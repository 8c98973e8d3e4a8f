// The page's elements.

const byId = (id) => document.getElementById(id);

/** A new element. Text goes in as text, never as markup. */
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function download(name, text) {
  element("a", { href: URL.createObjectURL(new Blob([text], { type: "text/plain" })), download: name }).click();
}
