// What the user has added to the result, and the way back and forth through its changes.

/** `now` is {pairs, waiting, regions, chosen}. It is replaced and never altered, so the past can share its parts. */
class Edits extends EventTarget {
  #past = [];
  #future = [];
  #kind = null;

  constructor(edits) {
    super();
    this.now = { waiting: [null, null], chosen: null, ...edits };
    byId("undo").onclick = () => this.#step(this.#past, this.#future);
    byId("redo").onclick = () => this.#step(this.#future, this.#past);
    addEventListener("keydown", (event) => {
      const key = event.key.toLowerCase();
      if (!(event.ctrlKey || event.metaKey) || !["z", "y"].includes(key) || event.target.type === "text") return;
      event.preventDefault();
      byId(key === "y" || event.shiftKey ? "redo" : "undo").click();
    });
  }

  /** A run of changes of one `kind`, such as the letters of a name, is undone as one. */
  change(changes, kind = null) {
    if (kind === null || kind !== this.#kind) this.#past.push(this.now);
    this.#future = [];
    this.#become({ ...this.now, ...changes }, kind);
  }

  #step(from, to) {
    to.push(this.now);
    this.#become(from.pop(), null);
  }

  #become(edits, kind) {
    [this.now, this.#kind] = [edits, kind];
    byId("undo").disabled = !this.#past.length;
    byId("redo").disabled = !this.#future.length;
    this.dispatchEvent(new Event("change"));
  }
}
