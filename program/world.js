// This makes the standard globals the same in every run, and safe. It shares a scope
// with bridge.js, and both run before the program.

const {Proxy, Promise, Error, TypeError, Date: RealDate} = globalThis;
const {apply, construct} = Reflect;
const {parse, stringify, rawJSON} = JSON;

// ask puts a question to host.go.
function ask(question, a = "", b = "", c = "") {
  const answer = host(question, a, b, c);
  if (answer === "=") return "";
  if (answer[0] === "!") throw new Error(answer.slice(1));
  return answer.slice(1);
}

function define(object, properties) {
  for (const key of Object.keys(properties)) {
    Object.defineProperty(object, key, {value: properties[key], writable: true, configurable: true});
  }
}

// The first four show the garbage collector or threads. The engine follows a chain of
// proxies, or of its own bound functions, without a limit on its stack.
for (const name of ["WeakRef", "FinalizationRegistry", "Atomics", "SharedArrayBuffer", "Proxy", "eval"]) {
  delete globalThis[name];
}
define(Function.prototype, {
  bind(self, ...first) {
    const target = this;
    return function (...rest) {
      return new.target ? construct(target, [...first, ...rest]) : apply(target, self, [...first, ...rest]);
    };
  },
});
// It does the same with a chain of iterators, unless each link is a function of ours.
for (const iterator of [[].values().drop(0), Iterator.from({next() {}}), Iterator.concat()]) {
  const prototype = Object.getPrototypeOf(iterator);
  const {next} = prototype;
  define(prototype, {next() { return apply(next, this, []); }});
}

// The clock moves only in sleep, and local time is UTC.

const now = () => +ask("now");
const began = now();

function parseDate(text) {
  text = `${text}`.trim();
  const zoned = /(\dz|\b(z|utc?|gmt|[ecmp][sd]t|[wce]es?t))\b|:\d\d(\.\d+)?\s*([ap]m\s*)?[+-]\d/i.test(text);
  if (zoned || /^([+-]\d\d)?\d{4}(-\d\d){0,2}$/.test(text)) return RealDate.parse(text);
  return RealDate.parse(text + (/\dT\d/.test(text) ? "Z" : " Z"));
}

function Date(...parts) {
  if (!new.target) return new Date().toString();
  let time = parts.length === 0 ? now() : parts.length > 1 ? RealDate.UTC(...parts) : parts[0];
  if (Object(time) === time && !(time instanceof RealDate)) time = `${time}`;
  return construct(RealDate, [typeof time === "string" ? parseDate(time) : time], new.target);
}
Date.prototype = RealDate.prototype;
define(Date, {now, parse: parseDate, UTC: RealDate.UTC});

for (const part of ["FullYear", "Month", "Date", "Day", "Hours", "Minutes", "Seconds", "Milliseconds"]) {
  Date.prototype["get" + part] = Date.prototype["getUTC" + part];
  if (part !== "Day") Date.prototype["set" + part] = Date.prototype["setUTC" + part];
}
delete Date.prototype.getYear;
delete Date.prototype.setYear;

function dateFormat(format) {
  return function () {
    if (isNaN(this)) return "Invalid Date";
    const [weekday, day, month, year, time] = this.toUTCString().replace(",", "").split(" ");
    const hour = this.getUTCHours();
    return format({
      date: `${weekday} ${month} ${day} ${year}`,
      time: `${time} GMT+0000`,
      usDate: `${this.getUTCMonth() + 1}/${+day}/${year}`,
      usTime: `${hour % 12 || 12}${time.slice(2)} ${hour < 12 ? "AM" : "PM"}`,
    });
  };
}
define(Date.prototype, {
  constructor: Date,
  getTimezoneOffset: () => 0,
  toString: dateFormat(d => `${d.date} ${d.time}`),
  toDateString: dateFormat(d => d.date),
  toTimeString: dateFormat(d => d.time),
  toLocaleString: dateFormat(d => `${d.usDate}, ${d.usTime}`),
  toLocaleDateString: dateFormat(d => d.usDate),
  toLocaleTimeString: dateFormat(d => d.usTime),
});
define(globalThis, {Date, performance: {now: () => now() - began, timeOrigin: began}});

// Integers beyond 2^53 are BigInts, which JSON and sort take like other numbers.

function keepDigits(key, value, {source}) {
  const rounded = typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source);
  return rounded ? BigInt(source) : value;
}

define(JSON, {
  parse(text, reviver) {
    text = `${text}`;
    return parse(text, reviver ?? (/\d{16}/.test(text) ? keepDigits : undefined));
  },
});
define(BigInt.prototype, {toJSON() { return rawJSON(`${this}`); }});
for (const name of ["sort", "toSorted"]) {
  const sort = Array.prototype[name];
  Array.prototype[name] = function (compare) {
    return apply(sort, this, [typeof compare === "function" ? (a, b) => Number(compare(a, b)) : compare]);
  };
}
