import assert from "node:assert/strict";
import { after, test } from "node:test";
import { say, see, startBrowser, startSite, token } from "./site";

const site = await startSite("./test/flow");
const browser = await startBrowser();
after(() => Promise.all([browser.close(), site.close()]));

test("draws a flow with its current state, and counts transitions and missed intents", async () => {
  const page = await browser.newPage();
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()));
  const drawn = (name: string) => page.getByRole("img", { name, exact: true }).waitFor();

  await page.goto(`${site.url}/#token=${token}`);
  await say(page, "xyzzy");
  await see(page, "did not understand");
  await say(page, "order");
  await see(page, "Which size?");
  await say(page, "large");
  await see(page, "One large pizza");
  assert.equal(await page.getByText("signal.flow").count(), 0);

  const session = page.url().split("/")[5];
  await page.getByLabel("Session", { exact: true }).getByText("Flow").click();
  await drawn("baking, current");
  await drawn("idle, 1 missed");
  await drawn("idle to choose: intent order, 1 time");
  await site.api(`/v1/sessions/${session}/events`, { name: "signal.ready" });
  await drawn("idle, current, 1 missed");

  await site.api("/v1/sessions/other/messages?wait=true", { text: "help" });
  await site.api("/v1/sessions/other/messages?wait=true", { text: "order" });
  await page.getByLabel("Views").getByText("Flow").click();
  await drawn("choose, 1 session");
  await drawn("idle to choose: intent order, 2 times");
  await drawn("any state to <b>help</b>: intent help, 1 time");
  await drawn("<b>help</b> to any state: return, 1 time");

  await site.api("/v1/sessions/failing/messages?wait=true", { text: "refund" });
  await page.reload();
  await drawn("refunding to idle: back after a failure, 1 time");
  const { hidden, astray } = await page.locator(".flow").evaluate((card) => ({
    hidden: Math.max(card.scrollWidth - card.clientWidth, card.getBoundingClientRect().bottom - innerHeight, 0),
    astray: [...card.querySelectorAll<SVGGElement>(".transition")].flatMap((edge) => {
      const line = edge.querySelector("path") as SVGPathElement;
      const points = Array.from({ length: line.getTotalLength() }, (_, i) => line.getPointAtLength(i));
      const middles = Array.from(edge.querySelectorAll("text"), (text) => [
        text.x.baseVal[0]?.value ?? 0,
        text.y.baseVal[0]?.value ?? 0,
      ]);
      const [x = 0, y = 0] = [0, 1].map((axis) => middles.reduce((sum, middle) => sum + (middle[axis] ?? 0), 0) / middles.length);
      return points.some((p) => Math.hypot(p.x - x, p.y - y) < 2) ? [] : [edge.ariaLabel];
    }),
  }));
  assert.deepEqual({ hidden, astray }, { hidden: 0, astray: [] });
  assert.deepEqual(faults, []);
});
