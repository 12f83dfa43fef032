// Requests that only the holder of a role may approve.
import { createContext } from "preact";
import type { Change, Item } from "../client/fold";
import type { Request } from "../client/types";
import { visible } from "../format";
import { requestOf } from "./change";

/** Whether the reader may answer such a request. The person who asked may not, whatever their roles. */
export const MayApprove = createContext(false);

export const needsApprover = (request: Request) => request.name === "approval.requested" && Boolean(request.approvers);

/** Whether a chat waits, and only for approvers. */
export function waitsOnlyForApprovers(items: Item[]): boolean {
  const askings = items.flatMap((item) => (item.kind === "set" ? item.changes.map((change) => change.asking) : [item]));
  const open = askings.flatMap((asking) => (asking?.kind === "request" && asking.open ? [asking.request] : []));
  return open.length > 0 && open.every(needsApprover);
}

/** The roles that an open row waits for. */
export const approversOf = (change: Change) => (change.asking?.open && requestOf(change)?.approvers) || [];

export function waitsFor(changes: Change[]): string {
  const roles = [...new Set(changes.flatMap(approversOf))].map((role) => `“${visible(role)}”`);
  return `waits for somebody with the role ${roles.join(" or ")}`;
}
