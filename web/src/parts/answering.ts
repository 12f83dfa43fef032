import { useEffect, useRef, useState } from "preact/hooks";
import { Refusal } from "../client/client";
import type { Answer } from "../client/types";
import { messageOf, useClient } from "../hooks";
import { notify } from "./notices";

/**
 * Sends a card's one answer. The card goes as soon as anybody has answered, so an
 * answer that did not count, or a denial that came too late to send, is told in a notice.
 */
export function useAnswer(session: string, requestID: string, subject: string, denying = false) {
  const client = useClient();
  const [settled, setSettled] = useState(false);
  const card = useRef({ denying, sent: false, gone: false }).current;
  card.denying = denying;

  useEffect(() => {
    const view = location.hash;
    return () => {
      card.gone = true;
      if (card.denying && !card.sent && location.hash === view)
        notify(
          client,
          `You did not deny ${subject}: the request was answered or withdrawn first. Its session shows what came of it.`,
        );
    };
  }, []);

  async function send(reply: Answer) {
    card.sent = true;
    try {
      await client.answer(session, requestID, reply);
    } catch (error) {
      const lost = error instanceof Refusal && [404, 409].includes(error.status);
      if (!lost && !card.gone) {
        card.sent = false;
        throw error;
      }
      const what = reply.decision === "deny" ? "denial of" : "answer to";
      notify(
        client,
        `Your ${what} ${subject} ${error instanceof Refusal ? "did not count" : "may not have counted"}: ${messageOf(error)}`,
      );
    }
    setSettled(true);
  }
  return { send, settled };
}
