// A list of any length that never holds up typing. Its first chunk is added at once, and the others
// follow one at a time, for as long as no newer list takes its place.

class List {
  static #CHUNK = 60;

  #container;
  #elementOf;
  #elements = new Map();
  #items = [];
  #added = 0;
  #timer;

  constructor(container, elementOf) {
    this.#container = container;
    this.#elementOf = elementOf;
    addEventListener("beforeprint", () => this.complete());
  }

  show(items) {
    this.#container.replaceChildren();
    this.#items = items;
    this.#added = 0;
    this.#addChunk();
    this.#goOnAfter(150);
  }

  complete() {
    while (this.#added < this.#items.length) this.#addChunk();
  }

  elementFor(item) {
    if (!this.#elements.has(item)) this.#elements.set(item, this.#elementOf(item));
    return this.#elements.get(item);
  }

  #addChunk() {
    const items = this.#items.slice(this.#added, this.#added + List.#CHUNK);
    const chunk = make("div", "chunk", ...items.map((item) => this.elementFor(item)));
    chunk.style.setProperty("--items", items.length);
    this.#container.append(chunk);
    this.#added += items.length;
  }

  #goOnAfter(delay) {
    clearTimeout(this.#timer);
    const isBusy = this.#added < this.#items.length;
    this.#container.setAttribute("aria-busy", isBusy);
    if (!isBusy) return;
    this.#timer = setTimeout(() => {
      if (this.#added < this.#items.length) this.#addChunk();
      this.#goOnAfter(0);
    }, delay);
  }
}
