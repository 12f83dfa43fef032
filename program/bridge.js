// This gives a program its globals, and carries values to and from Go as JSON.

// read parses what forJS in values.go wrote.
function read(text) {
  if (text === "") return null;
  return parse(text, text[0] === "\t" ? keepDigits : undefined);
}

// Placeholders

// placeholders has the call and the JSON Pointer for which each one stands.
const placeholders = new WeakMap();
const stuck = () => ask("stuck");
const traps = Object.create(null);
for (const name of Object.getOwnPropertyNames(Reflect)) traps[name] = stuck;

// Any property gives another placeholder, since it may hold an id or be returned.
traps.get = (target, key) => {
  if (key === "then") return undefined;
  if (typeof key === "symbol" || key === "toJSON") stuck();
  const {call, path, children} = target.source;
  return children[key] ??= placeholder(() => {}, call, `${path}/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`);
};

// A target that is a function lets a call, as in id.toString(), be seen.
function placeholder(target, call, path) {
  const source = {call, path, children: Object.create(null)};
  define(target, {source});
  const proxy = new Proxy(target, traps);
  placeholders.set(proxy, source);
  return proxy;
}

// Writing JSON

// A style says how to write what JSON cannot hold. An argument is never changed on
// the quiet, as NaN would be to null.
const asArgument = {
  placeholder: ({call, path}) => `\x01[${stringify(call)},${stringify(path)}]\x01`,
  odd(what) { throw new TypeError(`an argument is ${what}`); },
};
const asReturned = {
  placeholder: () => "null",
  odd(what, nearest) {
    if (nearest === undefined) throw new TypeError(`the value holds ${what}`);
    return nearest;
  },
};
const asContent = {...asReturned, placeholder: stuck};
const asPrinted = {placeholder: () => '"(not sent)"', odd: (what, nearest) => nearest ?? `"(${what})"`};

// isPlain reports whether an object is small and simple enough for stringify, which is
// several times as fast as write. Most arguments are.
function isPlain(object, depth) {
  if (depth === 0 || placeholders.has(object)) return false;
  const prototype = Object.getPrototypeOf(object);
  if (prototype !== Object.prototype && prototype !== Array.prototype) return false;
  const values = Object.values(object);
  for (let i = 0; i < values.length; i++) {
    const value = values[i];
    if (typeof value === "string" || typeof value === "boolean" || value === null || value === undefined) continue;
    const plain = typeof value === "number" ? value < 9e15 && value > -9e15 : typeof value === "object" && isPlain(value, depth - 1);
    if (!plain) return false;
  }
  return true;
}

function write(value, style, parents = []) {
  switch (typeof value) {
    case "string":
      return stringify(value);
    case "number":
      if (!Number.isFinite(value)) return style.odd(`${value}`, "null");
      if (Math.abs(value) > Number.MAX_SAFE_INTEGER && Math.abs(value) < 1e21) {
        return style.odd(`${value}, which may have lost digits: keep so large an integer as a BigInt`, `${value}`);
      }
      return `${value}`;
    case "boolean":
    case "bigint":
      return `${value}`;
    case "undefined":
    case "symbol":
      return "null";
  }
  if (value === null) return "null";
  const source = placeholders.get(value);
  if (source) return style.placeholder(source);
  if (typeof value === "function") return style.odd("a function", "null");
  if (parents.length >= 200 || parents.includes(value)) return style.odd("an object that is within itself, or over 200 deep");
  parents.push(value);
  const text = writeObject(value, style, parents);
  parents.pop();
  return text;
}

function writeObject(object, style, parents) {
  if (object instanceof Promise) return style.odd("a promise: await it first");
  if (object instanceof RealDate && isNaN(object)) return style.odd("an invalid date", "null");
  if (typeof object.toJSON === "function") return write(object.toJSON(), style, parents);
  if (object instanceof Error) object = {message: object.message, ...object};
  else if (object instanceof Map) object = Object.fromEntries(object);
  else if (!Array.isArray(object) && object[Symbol.iterator]) object = [...object];

  const parts = [];
  if (Array.isArray(object)) {
    for (let i = 0; i < object.length; i++) parts.push(write(object[i], style, parents));
    return `[${parts.join()}]`;
  }
  for (const key of Object.keys(object)) {
    const value = object[key];
    if (value !== undefined) parts.push(`${stringify(key)}:${write(value, style, parents)}`);
  }
  return `{${parts.join()}}`;
}

function show(value) {
  if (placeholders.has(value)) return "(not sent)";
  if (Object(value) !== value) return String(value);
  if (!(value instanceof Error)) return write(value, asPrinted);
  const body = value.body === null || value.body === undefined ? "" : show(value.body);
  const text = value.name === "Error" ? `${value.message}` : `${value.name}: ${value.message}`;
  return text.includes(body) ? text : `${text} ${body}`;
}

// Requests

// waiting has the promises that Go will settle, by number.
const waiting = new Map();
let lastPromise = 0;

function request(question, a, b) {
  const id = `${++lastPromise}`;
  const entry = Promise.withResolvers();
  entry.error = new Error(); // now, while the program's line is on the stack
  waiting.set(id, entry);
  ask(question, id, a, b);
  return entry.promise;
}

function take(id) {
  const entry = waiting.get(id);
  waiting.delete(id);
  return entry;
}

function writeArguments(name, args, extra) {
  if (extra && typeof extra === "object") {
    throw new TypeError(`put all the arguments of ${name} in one object, as when you call it directly`);
  }
  args ??= {};
  if (isPlain(args, 4)) return stringify(args);
  return placeholders.has(args) ? stuck() : write(args, asArgument);
}

const toolNames = new WeakMap();
const tools = new Proxy(Object.create(null), {
  get(known, name) {
    if (typeof name === "symbol" || name === "then" || name === "toJSON") return undefined;
    if (!known[name]) {
      known[name] = (args, extra) => request("call", name, writeArguments(name, args, extra));
      toolNames.set(known[name], name);
    }
    return known[name];
  },
});

function text(value, user) {
  if (placeholders.has(value)) stuck();
  if (typeof value !== "string") throw new TypeError(`${user} takes a string, not ${show(value).slice(0, 100)}`);
  return value;
}

let printedAll = false;
function log(...values) {
  printedAll ||= ask("print", values.map(show).join(" ")) === "full";
}

const sleep = seconds => request("sleep", `${+seconds}`);

define(globalThis, {
  tools,
  sleep,
  all(tool, args) {
    if (placeholders.has(tool)) stuck();
    const name = typeof tool === "string" ? tool : toolNames.get(tool);
    if (!name) throw new TypeError("write all(tools.NAME, args): pass the tool itself, without calling it");
    return request("all", name, writeArguments(name, args));
  },
  result: call => read(ask("result", `${call}`)),
  file: name => ask("file", text(name, "file")),
  artifact(name, content) {
    if (content === undefined) throw new TypeError("write artifact(name, text)");
    ask("artifact", text(name, "artifact"), typeof content === "string" ? content : write(content, asContent));
  },
  toBase64: value => ask("toBase64", text(value, "toBase64")),
  fromBase64: value => ask("fromBase64", text(value, "fromBase64")),
  btoa: value => ask("btoa", `${value}`),
  atob: value => ask("atob", `${value}`),
  console: {log, info: log, warn: log, error: log, debug: log, table: log, dir: log},
  setTimeout(callback, milliseconds = 0, ...args) {
    sleep(milliseconds / 1000).then(() => callback(...args));
    return lastPromise;
  },
  clearTimeout: id => void ask("cancel", `${id}`),
});

// The program's life

function fail(thrown, preface = "") {
  const stack = !placeholders.has(thrown) && thrown instanceof Error ? `${thrown.stack}` : "";
  ask("fail", preface + show(thrown), stack);
}

async function start(body) {
  try {
    let value = await body();
    if (typeof value === "function" && !placeholders.has(value)) {
      // The code was a whole function. It gets what its first parameter asks for.
      const [, braces, name] = /^[^(]*\(\s*(\{[^}]*?)?\b(tools)\b/.exec(`${value}`) ?? [];
      value = await value(!name ? globalThis.input : braces ? globalThis : tools);
    }
    ask("return", write(value, asReturned));
  } catch (thrown) {
    fail(thrown);
  }
}

// unhandled has the reason of each failed promise that nothing has awaited.
const unhandled = new Map();

const commands = {
  __proto__: null,
  start(body) { start(body).catch(() => host("fail", "the program threw a value that cannot be shown")); },
  input(_, value) { globalThis.input = read(value) ?? {}; },
  resolve(id, value) { take(id).resolve(read(value)); },
  hold(id, call) { take(id).resolve(placeholder({}, call, "")); },
  reject(id, body, message, status) {
    const {error, reject} = take(id);
    define(error, {message});
    reject(Object.assign(error, {status: +status || undefined, body: read(body)}));
  },
  page(id, page) {
    const items = waiting.get(id).items ??= [];
    for (const item of read(page) ?? []) items.push(item);
  },
  lastPage(id) {
    const {items, resolve} = take(id);
    resolve(items);
  },
  rejected(promise, reason) { unhandled.set(promise, reason); },
  handled(promise) { unhandled.delete(promise); },
  end() {
    for (const reason of unhandled.values()) fail(reason, "not awaited: ");
  },
};
return (command, a, b, c, d) => { commands[command](a, b, c, d); };
