// Asking the page's own server to solve again whenever the edits change, and to save.

/** What of the edits bears on the answer. */
const questionOf = ({ pairs, regions, chosen }) => JSON.stringify([pairs.map((pair) => pair.vertices), regions, chosen]);

class Live {
  #busy = false;

  /** `saved` is the id of the result that the files hold, and `jobs` has the labels of a batch's jobs and this one's number. */
  constructor(viewer, { files, saved, jobs }) {
    const { edits } = viewer;
    Object.assign(this, { viewer, edits, files, saved, savedPairs: edits.now.pairs, answered: questionOf(edits.now) });
    document.body.classList.add("live");
    edits.addEventListener("change", () => this.#solve());
    byId("again").onclick = () => this.#solve(true);
    byId("keep").onclick = () => this.#save();
    byId("choose").onclick = () => edits.change({ chosen: viewer.result.id });
    byId("keep").title = `Writes ${files}`;
    if (jobs) this.#offer(jobs);
    this.#say(`Save writes ${files}.`);
  }

  get isUnsaved() {
    const pairs = [this.edits.now.pairs, this.savedPairs].map((each) => JSON.stringify(each));
    return this.viewer.result.id !== this.saved || pairs[0] !== pairs[1] || this.answered !== questionOf(this.edits.now);
  }

  /** Only a result that answers the edits on the screen can be saved. */
  refresh() {
    byId("keep").disabled = this.#busy || this.answered !== questionOf(this.edits.now);
    byId("again").disabled = byId("choose").disabled = this.#busy;
    document.body.classList.toggle("busy", this.#busy);
  }

  #offer({ labels, number }) {
    const open = (other) => {
      byId("job").selectedIndex = number; // in case the user stays, for the sake of unsaved work
      location.assign(`../${other}/${location.search}`);
    };
    byId("steps").hidden = false;
    for (const [row, label] of labels.entries()) byId("job").add(new Option(`${row + 1}. ${label}`));
    Object.assign(byId("job"), { selectedIndex: number, onchange: (event) => open(event.target.selectedIndex) });
    Object.assign(byId("previous"), { disabled: number === 0, onclick: () => open(number - 1) });
    Object.assign(byId("next"), { disabled: number === labels.length - 1, onclick: () => open(number + 1) });
  }

  async #solve(afresh = false) {
    const [edits, started] = [this.edits.now, performance.now()];
    if (this.#busy) return;
    if (!afresh && questionOf(edits) === this.answered) {
      if (byId("progress").className) this.#say(`Save writes ${this.files}.`);
      return this.refresh();
    }
    await this.#ask("solve", { edits, afresh }, "Solving…", async ({ results }) => {
      this.viewer.present(await unpackedResults(results));
      this.answered = questionOf(edits);
      return `Solved in ${((performance.now() - started) / 1000).toFixed(1)} s. Save writes ${this.files}.`;
    });
  }

  async #save() {
    const [edits, { id }] = [this.edits.now, this.viewer.result];
    await this.#ask("save", { edits, id }, "Saving…", ({ message }) => {
      Object.assign(this, { saved: id, savedPairs: edits.pairs });
      return message;
    });
  }

  /** One request at a time. Edits that are made meanwhile are solved together once it is done. */
  async #ask(action, body, waiting, take) {
    this.#busy = true;
    this.#say(waiting);
    try {
      const token = new URLSearchParams(location.search).get("token");
      const headers = { "Content-Type": "application/json", Authorization: `Bearer ${token}` };
      const response = await fetch(action, { method: "POST", headers, body: JSON.stringify(body) }).catch(() => {
        throw new Error("The server does not answer. Download your landmarks, and run homolog view --live again.");
      });
      if (!response.ok) throw new Error(await response.text());
      const answer = await response.json();
      [...byId("job").options].forEach((option, number) => (option.text = `${number + 1}. ${answer.labels[number]}`));
      this.#say(await take(answer));
    } catch (error) {
      this.#say(error.message, "fault");
    }
    this.#busy = false;
    this.refresh();
    if (questionOf(this.edits.now) !== questionOf(body.edits)) this.#solve();
  }

  #say(textContent, className = "") {
    Object.assign(byId("progress"), { textContent, className });
    this.refresh();
  }
}
