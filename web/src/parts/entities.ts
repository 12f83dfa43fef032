// Character references in Markdown. The page's policy forbids asking the browser to parse HTML,
// so this knows those by number, and the names that models write.

/** Names whose characters follow one another, from a code point on. */
const runs: [first: number, names: string][] = [
  [
    0xa0,
    "nbsp iexcl cent pound curren yen brvbar sect uml copy ordf laquo not shy reg macr deg plusmn sup2 sup3 acute micro para " +
      "middot cedil sup1 ordm raquo frac14 frac12 frac34 iquest Agrave Aacute Acirc Atilde Auml Aring AElig Ccedil Egrave " +
      "Eacute Ecirc Euml Igrave Iacute Icirc Iuml ETH Ntilde Ograve Oacute Ocirc Otilde Ouml times Oslash Ugrave Uacute Ucirc " +
      "Uuml Yacute THORN szlig agrave aacute acirc atilde auml aring aelig ccedil egrave eacute ecirc euml igrave iacute icirc " +
      "iuml eth ntilde ograve oacute ocirc otilde ouml divide oslash ugrave uacute ucirc uuml yacute thorn yuml",
  ],
  [0x391, "Alpha Beta Gamma Delta Epsilon Zeta Eta Theta Iota Kappa Lambda Mu Nu Xi Omicron Pi Rho"],
  [0x3a3, "Sigma Tau Upsilon Phi Chi Psi Omega"],
  [0x3b1, "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho sigmaf"],
  [0x3c3, "sigma tau upsilon phi chi psi omega"],
  [0x2002, "ensp emsp"],
  [0x2009, "thinsp"],
  [0x2018, "lsquo rsquo sbquo"],
  [0x201c, "ldquo rdquo bdquo"],
  [0x2190, "larr uarr rarr darr harr"],
  [0x21d0, "lArr uArr rArr dArr hArr"],
];

const others =
  `amp& lt< gt> quot" apos' vert| euro€ trade™ ndash– mdash— hellip… bull• dagger† permil‰ prime′ lsaquo‹ rsaquo› ` +
  "minus− le≤ ge≥ ne≠ asymp≈ equiv≡ infin∞ sum∑ radic√ OEligŒ oeligœ ScaronŠ scaronš check✓ cross✗ hearts♥ star☆ starf★";

const named = new Map([
  ...runs.flatMap(([first, names]) => names.split(" ").map((name, i) => [name, String.fromCodePoint(first + i)] as const)),
  ...others.split(" ").map((entry) => [entry.slice(0, -1), entry.slice(-1)] as const),
]);

export function decodeEntities(text: string): string {
  return text.replace(/&(?:#(\d{1,7}|x[\da-f]{1,6})|(\w+));/gi, (whole, digits?: string, name?: string) => {
    if (name) return named.get(name) ?? whole;
    const point = Number(`0${digits}`);
    return point > 0 && point <= 0x10ffff ? String.fromCodePoint(point) : "\ufffd";
  });
}
