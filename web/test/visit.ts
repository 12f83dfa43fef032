// Opens a page of a running server, types into a field and presses buttons if any are named, and
// waits for a text. It prints what that cost the page: milliseconds of its main thread, and bytes of heap.
//
//   tsx test/visit.ts URL TOKEN WANTED [LABEL TEXT [BUTTON...]]
import { startBrowser } from "./site";

const [url = "", token = "", wanted = "", label, text = "", ...buttons] =
  process.argv.slice(2);
const browser = await startBrowser();
try {
  const page = await browser.newPage();
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
  await page.addInitScript(
    (token) => localStorage.setItem("errand.token", token),
    token,
  );
  await page.goto(url);
  if (label) {
    await page.getByLabel(label, { exact: true }).fill(text);
    await page.keyboard.press("Enter");
  }
  for (const name of buttons) {
    // By its text, since finding a role would cost the page more than the press does.
    const button = page
      .locator("main button:enabled:not([aria-disabled=true] *)", {
        hasText: name,
      })
      .last();
    await button.click();
  }
  await page.waitForFunction(
    (wanted) => document.querySelector("main")?.textContent.includes(wanted),
    wanted,
    { polling: 200, timeout: 60_000 },
  );
  await page.evaluate(
    () =>
      new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn))),
  );
  const { metrics } = await devtools.send("Performance.getMetrics");
  const metric = (name: string) =>
    metrics.find((m) => m.name === name)?.value ?? NaN;
  console.log(
    Math.round(metric("TaskDuration") * 1000),
    metric("JSHeapTotalSize"),
  );
} finally {
  await browser.close();
}
