// What the words in the filter box select. A tensor must pass every word.

const literal = (text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");

// As fnmatch reads it, and so as the command's --include does.
function globPattern(glob) {
  const classes = { digit: "0-9", upper: "\\p{Lu}", lower: "\\p{Ll}", alpha: "\\p{L}", alnum: "\\p{L}0-9" };
  const pieces = /\\(.)|\[([!^]?)(\]?(?:\[:\w+:\]|[^\]])*)\]|./gsu;
  const source = glob.replace(pieces, (piece, escaped, not, set) => {
    if (set === undefined) return { "*": ".*", "?": "." }[piece] ?? literal(escaped ?? piece);
    const members = set.replace(/\[:(\w+):\]|[\\[\]^]/g, (sign, name) => classes[name] ?? `\\${sign}`);
    return `[${not && "^"}${members}]`;
  });
  try {
    return new RegExp(`^${source}$`, "su");
  } catch {
    return /(?!)/; // A range that runs backwards matches nothing.
  }
}

// A number at either end of the word must be a whole one: "layers.1" is not in "layers.12".
function wordSource(word) {
  return (/^\d/.test(word) ? "(?<!\\d)" : "") + literal(word) + (/\d$/.test(word) ? "(?!\\d)" : "");
}

function testOf(word, layerNumber) {
  if (layerNumber !== undefined) {
    // The first number in the layer's name: "h.16" and "layer16.0", but not "conv16".
    const layer = new RegExp(`^(\\D*([./_]|layer))?0*${Number(layerNumber)}(?!\\d)`, "i");
    return (tensor) => layer.test(tensor.layer);
  }
  if (/[*?]|\[.+\]/.test(word)) {
    const glob = globPattern(word);
    return (tensor) => glob.test(tensor.name);
  }
  const anywhere = new RegExp(wordSource(word), "i");
  const atStart = new RegExp(`^${wordSource(word)}`, "i");
  return (tensor) =>
    anywhere.test(tensor.name) || atStart.test(tensor.dtype ?? "") || atStart.test(tensor.place ?? "");
}

function filterOf(text) {
  const tests = [...text.matchAll(/layers?\s+(\d+)(?!\S)|\S+/gi)].map(([word, n]) => testOf(word, n));
  return (tensor) => tests.every((test) => test(tensor));
}
