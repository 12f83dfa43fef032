// Takes a page's theme from what the element inherits, whatever way the page switches it.

/** The build puts element.css here. */
declare const STYLES: string;

let sheet: CSSStyleSheet | undefined;

export function adoptTheme(root: ShadowRoot, frame: HTMLElement) {
  if (!sheet) {
    sheet = new CSSStyleSheet(); // unlike a <style>, a page's content security policy allows it
    sheet.replaceSync(STYLES);
  }
  root.adoptedStyleSheets = [sheet];
  frame.className = "frame";

  function follow() {
    const { color, accentColor } = getComputedStyle(root.host);
    frame.style.colorScheme = isLight(color) ? "dark" : "light";
    frame.style.setProperty("--page-ink", color);
    frame.style.setProperty("--page-accent", accentColor === "auto" ? "" : accentColor);
  }
  // No event tells of a change of style, but one tells of the end of a transition.
  const probe =
    root.querySelector(".probe") ?? root.appendChild(Object.assign(document.createElement("i"), { className: "probe" }));
  (probe as HTMLElement).ontransitionend = follow;
  new ResizeObserver(follow).observe(frame); // a hidden element has no transitions
  follow();
}

/** A canvas reads every way to write a colour. */
function isLight(color: string): boolean {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d") as OffscreenCanvasRenderingContext2D;
  canvas.fillStyle = color;
  canvas.fillRect(0, 0, 1, 1);
  const [red = 0, green = 0, blue = 0] = canvas.getImageData(0, 0, 1, 1).data;
  return 0.3 * red + 0.59 * green + 0.11 * blue > 128;
}
