// Written by "npm run types" from server/openapi.yaml. Do not edit.
import type { Json } from "./json.js";

export interface paths {
    "/healthz": {
        parameters: {
        };
        /** Check that the server is up */
        get: operations["checkHealth"];
    };
    "/v1/sessions": {
        parameters: {
        };
        /** List sessions, most recently updated first */
        get: operations["listSessions"];
    };
    "/v1/sessions/{id}": {
        parameters: {
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
            };
        };
        /** Describe a session, with its usage and what waits for a person */
        get: operations["getSession"];
        /** Erase a session with its files and its sub-agents */
        delete: operations["deleteSession"];
    };
    "/v1/sessions/{id}/messages": {
        parameters: {
            query?: {
                /** @description Reply when the work ends, with the agent's answer */
                wait?: components["parameters"]["Wait"];
            };
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
            };
        };
        /**
         * Send a message to the agent
         * @description The first message creates the session. New words withdraw whatever waits for an answer.
         */
        post: operations["sendMessage"];
    };
    "/v1/sessions/{id}/files": {
        parameters: {
            query?: {
                /** @description Reply when the work ends, with the agent's answer */
                wait?: components["parameters"]["Wait"];
            };
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
            };
        };
        /** Upload files as a message, with or without text */
        post: operations["uploadFiles"];
    };
    "/v1/sessions/{id}/answers": {
        parameters: {
            query?: {
                /** @description Reply when the work ends, with the agent's answer */
                wait?: components["parameters"]["Wait"];
            };
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
            };
        };
        /**
         * Approve or deny a change set or a call, or supply requested input
         * @description Only the first answer to a request counts. Any other gets 409, as does an answer to a set that has changed. A request with approvers takes an approval only from them or the operator, with no edits, and otherwise gives 403. An approver always gets 202.
         */
        post: operations["answerRequest"];
    };
    "/v1/sessions/{id}/changes": {
        parameters: {
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
            };
        };
        /** List the change sets of a session and its sub-agents */
        get: operations["listChanges"];
    };
    "/v1/sessions/{id}/undo": {
        parameters: {
            query?: {
                /** @description Reply when the work ends, with the agent's answer */
                wait?: components["parameters"]["Wait"];
            };
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
            };
        };
        /**
         * Propose the reverse of a change set
         * @description The reverse is approved like any other set. Nothing to reverse gives 400, and a session that runs or waits 409.
         */
        post: operations["undoChanges"];
    };
    "/v1/sessions/{id}/allowed": {
        parameters: {
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
            };
        };
        /** List the tools that a person has allowed for the rest of the session */
        get: operations["listAllowed"];
    };
    "/v1/sessions/{id}/allowed/{tool}": {
        parameters: {
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
                /** @description As listAllowed names it */
                tool: string;
            };
        };
        /** Make an allowed tool ask for approval again */
        delete: operations["revokeAllowed"];
    };
    "/v1/sessions/{id}/stop": {
        parameters: {
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
            };
        };
        /** Stop the run, and withdraw what waits for a person */
        post: operations["stopSession"];
    };
    "/v1/sessions/{id}/sign-in": {
        parameters: {
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
            };
        };
        /**
         * Begin the sign-in that a request of the kind sign_in asks for
         * @description Only the session's owner may. A cookie ties the sign-in to this browser, so that it needs no code.
         */
        post: operations["beginSignIn"];
    };
    "/v1/sessions/{id}/resume": {
        parameters: {
            query?: {
                /** @description Reply when the work ends, with the agent's answer */
                wait?: components["parameters"]["Wait"];
            };
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
            };
        };
        /** Go on after a failure or a stop */
        post: operations["resumeSession"];
    };
    "/v1/sessions/{id}/events": {
        parameters: {
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
            };
        };
        /**
         * Follow a session's events live, as SSE or over a WebSocket
         * @description The stream ends only if the session is deleted. To read what is stored, use readLog.
         */
        get: operations["watchEvents"];
        /**
         * Publish a signal or a display event to one session
         * @description An operator may also publish messages and webhooks.
         */
        post: operations["publishEvent"];
    };
    "/v1/sessions/{id}/log": {
        parameters: {
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
            };
        };
        /** Read a page of a session's stored events */
        get: operations["readLog"];
    };
    "/v1/sessions/{id}/requests/{seq}": {
        parameters: {
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
                /** @description That of an llm.requested event */
                seq: number;
            };
        };
        /** Read what a model was sent (operators only) */
        get: operations["showRequest"];
    };
    "/v1/sessions/{id}/fork": {
        parameters: {
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
            };
        };
        /** See which writes came after an event, and which models a fork may ask */
        get: operations["previewFork"];
        /**
         * Copy one of your sessions up to an event
         * @description The fork rests until it is resumed or sent a message. It has no open calls, no "always" and nothing to undo. A caller may make 20 forks in a row, and then one a second.
         */
        post: operations["fork"];
    };
    "/v1/sessions/{id}/scenario": {
        parameters: {
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
            };
        };
        /** Download a session as a benchmark scenario, without its secrets and files */
        get: operations["exportScenario"];
    };
    "/v1/sessions/{id}/files/{seq}": {
        parameters: {
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
                seq: number;
            };
        };
        /** Download the upload, artifact or whole result that an event holds */
        get: operations["downloadFile"];
    };
    "/v1/sessions/{id}/artifacts": {
        parameters: {
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
            };
        };
        /** List every version of a session's artifacts */
        get: operations["listArtifacts"];
    };
    "/v1/sessions/{id}/artifacts/{name}": {
        parameters: {
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
                name: string;
            };
        };
        /** Download an artifact by name */
        get: operations["downloadArtifact"];
    };
    "/v1/broadcasts": {
        parameters: {
        };
        /**
         * Broadcast an event to every session that waits for it
         * @description For operators only.
         */
        post: operations["broadcastEvent"];
    };
    "/v1/subscriptions": {
        parameters: {
        };
        /**
         * List the subscriptions to outgoing events, with their backlogs and what was dropped
         * @description For operators only.
         */
        get: operations["listSubscriptions"];
    };
    "/v1/subscriptions/{name}": {
        parameters: {
            path: {
                name: string;
            };
        };
        /**
         * Remove a subscription with its backlog
         * @description For operators only.
         */
        delete: operations["deleteSubscription"];
    };
    "/v1/subscriptions/{name}/resume": {
        parameters: {
            path: {
                name: string;
            };
        };
        /**
         * Try a subscription's notices again now, and enable it after a 410
         * @description For operators only.
         */
        post: operations["resumeSubscription"];
    };
    "/v1/inbox": {
        parameters: {
        };
        /** List the approvals and questions that wait for a person */
        get: operations["getInbox"];
    };
    "/v1/inbox/summary": {
        parameters: {
        };
        /** Count all that is in the inbox, and say whether it has changed */
        get: operations["summarizeInbox"];
    };
    "/v1/inbox/answered": {
        parameters: {
        };
        /** List the requests that the caller has answered as an approver, newest first, with what came of them */
        get: operations["listAnswered"];
    };
    "/v1/me": {
        parameters: {
        };
        /** Describe the caller, with their roles and claims */
        get: operations["getCaller"];
    };
    "/v1/audit": {
        parameters: {
        };
        /**
         * Export who asked for each write, who approved it, as whom it was sent and what came of it
         * @description For operators. A failure breaks the connection, so that a part never passes for the whole.
         */
        get: operations["exportAudit"];
    };
    "/v1/people/{person}": {
        parameters: {
            path: {
                /** @description The person's id */
                person: string;
            };
        };
        /**
         * Erase all that one person has, with their part of the audit record
         * @description For operators.
         */
        delete: operations["erasePerson"];
    };
    "/v1/login": {
        parameters: {
        };
        /** Learn whether the console can sign people in at a provider */
        get: operations["getLogin"];
    };
    "/v1/login/start": {
        parameters: {
        };
        /** Begin a sign-in at the provider */
        post: operations["startLogin"];
    };
    "/v1/login/token": {
        parameters: {
        };
        /** Trade a code or a refresh token for a bearer token */
        post: operations["exchangeGrant"];
    };
    "/v1/login/end": {
        parameters: {
        };
        /** Revoke a refresh token, and get the provider's page for signing out */
        post: operations["endLogin"];
    };
    "/v1/notes": {
        parameters: {
            query?: {
                /** @description Whose notes, if not the caller's. Only for an operator */
                owner?: string;
            };
        };
        /** List the notes that the agent keeps about the caller */
        get: operations["listNotes"];
        /** Keep a note, unless there is one with that text */
        post: operations["addNote"];
    };
    "/v1/notes/{note}": {
        parameters: {
            query?: {
                /** @description Whose notes, if not the caller's. Only for an operator */
                owner?: string;
            };
            path: {
                /** @description The note's id */
                note: string;
            };
        };
        /** Replace a note's text */
        post: operations["correctNote"];
        /** Delete a note */
        delete: operations["deleteNote"];
    };
    "/v1/overview": {
        parameters: {
        };
        /** Count requests by outcome, with latency, tokens, cost and the most-used tools */
        get: operations["getOverview"];
    };
    "/v1/recipes": {
        parameters: {
        };
        /** List the operator's recipes and the caller's own, checked against today's tools */
        get: operations["listRecipes"];
        /**
         * Write a session's last program into the folder of recipes
         * @description For operators. A name that a recipe already has gives 409.
         */
        post: operations["saveRecipe"];
    };
    "/v1/recipes/{name}": {
        parameters: {
            path: {
                name: string;
            };
        };
        /** Delete a recipe that the caller saved in chat */
        delete: operations["deleteRecipe"];
    };
    "/v1/sessions/{id}/recipes/{name}": {
        parameters: {
            query?: {
                /** @description Reply when the work ends, with the agent's answer */
                wait?: components["parameters"]["Wait"];
            };
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
                name: string;
            };
        };
        /**
         * Run a recipe with no model
         * @description It creates the session if need be. An unknown recipe or an input that does not fit gives 400, and a session that runs or waits 409.
         */
        post: operations["runRecipe"];
    };
    "/v1/tools": {
        parameters: {
        };
        /** Rank the tools for a request, and show what the model would be offered */
        get: operations["exploreTools"];
    };
    "/v1/tools/tasks": {
        parameters: {
        };
        /** List the tasks that the flow's states give its agent, each with tools of its own */
        get: operations["listTasks"];
    };
    "/v1/sessions/{id}/figures": {
        parameters: {
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
            };
        };
        /** Count a session's model calls, tool calls and usage, with those of its sub-agents */
        get: operations["getSessionFigures"];
    };
    "/v1/flow": {
        parameters: {
        };
        /** Get the diagram of the flow, if the server runs one */
        get: operations["getFlow"];
    };
    "/v1/flow/activity": {
        parameters: {
        };
        /** Count the states, transitions and missed intents of the 1,000 most recent sessions */
        get: operations["getFlowActivity"];
    };
    "/v1/sessions/{id}/flow": {
        parameters: {
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
            };
        };
        /** Get a session's state in the flow, and count its transitions and missed intents */
        get: operations["getSessionFlow"];
    };
    "/v1/schedules": {
        parameters: {
        };
        /**
         * List schedules, with their next and last runs
         * @description An operator gets the declared ones and then everybody's. Other callers get their own.
         */
        get: operations["listSchedules"];
    };
    "/v1/schedules/{id}": {
        parameters: {
            path: {
                /** @description The schedule's id */
                id: string;
            };
        };
        /** Delete a schedule that a person made */
        delete: operations["deleteSchedule"];
    };
    "/v1/schedules/{id}/pause": {
        parameters: {
            path: {
                /** @description The schedule's id */
                id: string;
            };
        };
        /** Pause a schedule */
        post: operations["pauseSchedule"];
    };
    "/v1/schedules/{id}/resume": {
        parameters: {
            path: {
                /** @description The schedule's id */
                id: string;
            };
        };
        /** Resume a schedule, from its next time */
        post: operations["resumeSchedule"];
    };
    "/v1/about": {
        parameters: {
        };
        /** Describe the caller, and the agents with their models and skills */
        get: operations["getAbout"];
    };
    "/v1/openapi.yaml": {
        parameters: {
        };
        /** Get this document */
        get: operations["getDocument"];
    };
    "/agui": {
        parameters: {
        };
        /** Run the agent by the AG-UI protocol */
        post: operations["runAGUI"];
    };
}
export type webhooks = Record<string, never>;
export interface components {
    schemas: {
        Schedule: {
            id: string;
            name: string;
            cron: string;
            /** @description UTC if absent */
            zone?: string;
            recipe?: string;
            input?: Json;
            text?: string;
            owner?: string;
            /** @description It comes from the server's settings */
            declared: boolean;
            /** @description Its times in plain words */
            when: string;
            paused: boolean;
            /** Format: date-time */
            next?: string;
            /** @description The last ten, newest first */
            runs: {
                /** Format: date-time */
                due: string;
                session?: string;
                /** @enum {string} */
                status?: "running" | "waiting" | "done" | "failed" | "stopped" | "skipped" | "erased";
                /** @description How many ticks in a row were skipped */
                skipped?: number;
                reason?: string;
            }[];
        };
        /** @enum {string} */
        Status: "idle" | "running" | "waiting" | "sleeping" | "stopped" | "failed";
        Accepted: {
            session_id: string;
            /** @description The cursor from which to watch */
            after: number;
        };
        Subscription: {
            name: string;
            events: string[];
            queue?: string;
            every_row?: boolean;
            /** @description The scheme and host to which notices go */
            receiver?: string;
            /** Format: date-time */
            changed?: string;
            /** @enum {string} */
            state: "ok" | "failing" | "paused" | "disabled";
            /** @description Why the last attempt failed */
            error?: string;
            disabled?: boolean;
            /** Format: date-time */
            paused_until?: string;
            /** @description The node that is delivering */
            holder?: string;
            /** Format: date-time */
            held_until?: string;
            pending: number;
            delivered: number;
            dropped: number;
            /** @description The first ten notices that wait */
            oldest: {
                session_id: string;
                seq: number;
                name: string;
                /** Format: date-time */
                added: string;
                rows?: number;
                waits?: boolean;
                attempts?: number;
                /** Format: date-time */
                due_at?: string;
                /** Format: date-time */
                failing_since?: string;
            }[];
            /** @description The last twenty, oldest first */
            drops: {
                /** Format: date-time */
                time: string;
                count: number;
                reason: string;
                session_id?: string;
                through?: number;
            }[];
        };
        Session: {
            id: string;
            title?: string;
            owner?: string;
            parent?: string;
            status: components["schemas"]["Status"];
            seq: number;
            /** Format: date-time */
            created: string;
            /** Format: date-time */
            updated: string;
        };
        /** @description An event without its header. Its other fields depend on its name */
        Publication: {
            /**
             * @example signal.alarm
             * @example status.updated
             */
            name: string;
        } & {
            [key: string]: Json;
        };
        Events: components["schemas"]["Event"][];
        /** @description The changes.proposed event of each set that waits. A row waits while its request_id is among the open requests. */
        WaitingChanges: components["schemas"]["ChangesProposedEvent"][];
        Requests: (components["schemas"]["ApprovalRequestedEvent"] | components["schemas"]["InputRequestedEvent"])[];
        Upload: {
            name: string;
            media_type?: string;
            data: string;
        };
        Spending: {
            /** @description The calls of a model */
            requests: number;
            stages?: {
                [key: string]: components["schemas"]["Usage"];
            };
        } & components["schemas"]["Usage"];
        Caller: {
            /** @description Owns the caller's sessions */
            id: string;
            name: string;
            roles?: string[];
            claims?: {
                [key: string]: Json;
            };
            operator?: boolean;
        };
        Person: {
            id?: string;
            name?: string;
        };
        AnsweredRequest: {
            session: string;
            asker: components["schemas"]["Person"];
            request: components["schemas"]["ApprovalRequestedEvent"];
            row?: components["schemas"]["Row"];
            answer?: {
                request_id?: string;
                id?: string;
                name?: string;
                operator?: boolean;
                /** @enum {string} */
                decision: "approve" | "deny";
                /** @description Those that the request was for */
                roles?: string[];
                reason?: string;
                /** Format: date-time */
                time?: string;
            };
            /**
             * @description Absent until the call has ended
             * @enum {string}
             */
            outcome?: "ok" | "failed" | "denied" | "cancelled" | "unknown";
        };
        Tokens: {
            /** @description The bearer token for this server */
            token: string;
            /** @description In seconds */
            expires_in: number;
            refresh_token?: string;
            /** @description Tells the provider who is signing out */
            id_token?: string;
        };
        About: {
            caller: components["schemas"]["Caller"];
            agents: {
                name: string;
                description?: string;
                model?: string;
                selects_by_model: boolean;
                skills: {
                    name: string;
                    description: string;
                }[];
            }[];
            flow: boolean;
            subscriptions: boolean;
            notes: boolean;
            recipes: boolean;
            /** @description The largest request, in bytes */
            max_body: number;
        };
        Diagram: {
            states: {
                name: string;
                global?: boolean;
                returns?: boolean;
                defer?: string[];
            }[];
            transitions: components["schemas"]["Transition"][];
        };
        /** @description With an empty "from", every state has it. With an empty "to", it returns to where the person was. */
        Transition: {
            from: string;
            to: string;
            reason: string;
        };
        Figures: {
            /** Format: date-time */
            start: string;
            /** @description Those that began in the period. The next five divide them. */
            requests: number;
            done: number;
            failed: number;
            stopped: number;
            /** @description For a person or a timer */
            waiting: number;
            running: number;
            /** @description The runs that those requests took. Each wait ends one. */
            runs: number;
            /** @description Of the done and the failed, without waits for a person or a timer */
            median_ms: number;
            p95_ms: number;
            usage: components["schemas"]["Usage"];
        };
        /** @description A newer server may send other names too */
        Event: components["schemas"]["RunStartedEvent"] | components["schemas"]["RunEndedEvent"] | components["schemas"]["StopRequestedEvent"] | components["schemas"]["TextEvent"] | components["schemas"]["JSONEvent"] | components["schemas"]["FileEvent"] | components["schemas"]["ToolsInitializedEvent"] | components["schemas"]["ToolSelectedEvent"] | components["schemas"]["ToolCancelledEvent"] | components["schemas"]["ModelRequestedEvent"] | components["schemas"]["ModelRespondedEvent"] | components["schemas"]["TextDeltaEvent"] | components["schemas"]["ThoughtDeltaEvent"] | components["schemas"]["MessageEvent"] | components["schemas"]["WithdrawnEvent"] | components["schemas"]["CallStartedEvent"] | components["schemas"]["CallEndedEvent"] | components["schemas"]["CallRejectedEvent"] | components["schemas"]["ApprovalRequestedEvent"] | components["schemas"]["ApprovalRevokedEvent"] | components["schemas"]["InputRequestedEvent"] | components["schemas"]["AnsweredEvent"] | components["schemas"]["ErrorEvent"] | components["schemas"]["StatusEvent"] | components["schemas"]["PlanEvent"] | components["schemas"]["ArtifactEvent"] | components["schemas"]["ComponentEvent"] | components["schemas"]["HierarchyEvent"] | components["schemas"]["SkillActivatedEvent"] | components["schemas"]["StateChangedEvent"] | components["schemas"]["CompactedEvent"] | components["schemas"]["ChangesProposedEvent"] | components["schemas"]["ChangesEndedEvent"] | components["schemas"]["CallRequestedEvent"] | components["schemas"]["CallPreviewedEvent"] | components["schemas"]["CallDelayedEvent"] | components["schemas"]["ResultsShownEvent"] | components["schemas"]["ForkedEvent"] | components["schemas"]["WebhookEvent"] | components["schemas"]["SignalEvent"];
        Action: {
            call_id: string;
            tool: string;
            operation?: string;
            parent?: string;
        };
        AnsweredEvent: {
            /** @constant */
            name: "request.answered";
            request_id: string;
            call_id?: string;
            /** @enum {string} */
            decision: "approve" | "deny";
            by: string;
            operator?: boolean;
            caller?: string;
            reason?: string;
            arguments?: Json;
            value?: Json;
            files?: components["schemas"]["Attachment"][];
            set_id?: string;
            except?: number[];
            allow_tool?: string;
            page?: components["schemas"]["Page"];
        } & components["schemas"]["Header"];
        ApprovalRequestedEvent: {
            /** @constant */
            name: "approval.requested";
            request_id: string;
            arguments?: Json;
            preview?: string;
            /** @enum {string} */
            risk?: "low" | "medium" | "high" | "critical";
            /** Format: date-time */
            expires_at?: string;
            secrets?: string[];
            set_id?: string;
            target?: components["schemas"]["Target"];
            binding?: string;
            offers_always?: boolean;
            approvers?: string[];
            cleared?: string[][];
            reason?: string;
            problems?: components["schemas"]["Problem"][];
        } & (components["schemas"]["Header"] & components["schemas"]["Action"]);
        ApprovalRevokedEvent: {
            /** @constant */
            name: "approval.revoked";
            tool: string;
            by: string;
        } & components["schemas"]["Header"];
        ArtifactEvent: {
            /** @constant */
            name: "artifact.created";
            file: components["schemas"]["Attachment"];
            version: number;
            call_id?: string;
        } & components["schemas"]["Header"];
        Attachment: {
            name?: string;
            media_type?: string;
            size?: number;
            data?: string;
            blob?: string;
            url?: string;
            provider_id?: string;
            detail?: string;
        };
        Call: {
            id: string;
            provider_id?: string;
            ref: string;
            tool: string;
            arguments?: Json;
            malformed?: string;
        };
        CallDelayedEvent: {
            /** @constant */
            name: "action.delayed";
            /** Format: date-time */
            until: string;
            reason: string;
            uncertain?: boolean;
            job?: string;
        } & (components["schemas"]["Header"] & components["schemas"]["Action"]);
        CallEndedEvent: {
            /** @constant */
            name: "action.completed";
            /** @enum {string} */
            status: "ok" | "failed" | "denied" | "cancelled" | "unknown";
            result?: Json;
            blob?: string;
            size?: number;
            error?: string;
            shown?: string;
            note?: string;
            shows_images?: boolean;
            http_status?: number;
            http_header?: {
                [key: string]: string;
            };
            undo?: components["schemas"]["Inverse"];
            sources?: string[];
            duration_ms: number;
        } & (components["schemas"]["Header"] & components["schemas"]["Action"]);
        CallPreviewedEvent: {
            /** @constant */
            name: "action.previewed";
            arguments?: Json;
            error?: string;
        } & (components["schemas"]["Header"] & components["schemas"]["Action"]);
        CallRejectedEvent: {
            /** @constant */
            name: "action.rejected";
            arguments?: Json;
            reason: string;
            problems?: components["schemas"]["Problem"][];
        } & (components["schemas"]["Header"] & components["schemas"]["Action"]);
        CallRequestedEvent: {
            /** @constant */
            name: "call.requested";
            arguments?: Json;
            by?: string;
            files?: components["schemas"]["Attachment"][];
            query?: {
                [key: string]: string[];
            };
            rehearsal?: boolean;
            number?: number;
            uses?: components["schemas"]["Use"][];
            warning?: string;
            undoes?: components["schemas"]["Undone"];
        } & (components["schemas"]["Header"] & components["schemas"]["Action"]);
        CallStartedEvent: {
            /** @constant */
            name: "action.started";
            arguments?: Json;
            undo?: components["schemas"]["Inverse"];
        } & (components["schemas"]["Header"] & components["schemas"]["Action"]);
        Changed: {
            summary: string;
            subjects?: string[];
            count: number;
            unknown?: boolean;
        };
        ChangesEndedEvent: {
            /** @constant */
            name: "changes.ended";
            set_id: string;
            done?: number[];
            failed?: number[];
            unknown?: number[];
            denied?: number[];
            not_tried?: number[];
            undoable?: number;
        } & components["schemas"]["Header"];
        ChangesProposedEvent: {
            /** @constant */
            name: "changes.proposed";
            set_id: string;
            rows: components["schemas"]["Row"][];
            approvers?: string[];
            agent?: string;
            parent?: string;
            continues?: string;
            reason?: string;
            undoes?: string;
            skipped?: components["schemas"]["Skipped"][];
            schemas?: {
                [key: string]: Json;
            };
            /** Format: date-time */
            expires_at?: string;
        } & components["schemas"]["Header"];
        CompactedEvent: {
            /** @constant */
            name: "history.compacted";
            summary: string;
            keep: number;
            before: number;
            after: number;
            state?: Json;
        } & components["schemas"]["Header"];
        ComponentEvent: {
            /** @constant */
            name: "ui.component";
            id?: string;
            component: string;
            props?: Json;
            call_id?: string;
        } & components["schemas"]["Header"];
        Delta: {
            message_id: string;
            offset: number;
            text: string;
            final?: boolean;
            describes?: string[];
        };
        ErrorEvent: {
            /** @constant */
            name: "error.occurred";
            message: string;
            recoverable: boolean;
            code?: string;
            note?: string;
        } & components["schemas"]["Header"];
        FieldChange: {
            name: string;
            title?: string;
            old?: Json;
            new?: Json;
            old_label?: string;
            new_label?: string;
            unknown?: boolean;
            diff?: string;
        };
        FileEvent: {
            /** @constant */
            name: "message.file";
            file: components["schemas"]["Attachment"];
        } & (components["schemas"]["Header"] & components["schemas"]["Origin"]);
        ForkedEvent: {
            /** @constant */
            name: "session.forked";
            from: string;
            at: number;
            later?: components["schemas"]["Receipt"];
            model?: string;
        } & components["schemas"]["Header"];
        Header: {
            session_id: string;
            seq?: number;
            run_id: string;
            /** Format: date-time */
            time: string;
            path?: string;
        };
        HierarchyEvent: {
            /** @constant */
            name: "agent.hierarchy";
            /** @enum {string} */
            phase: "began" | "waiting" | "resumed" | "ended" | "handover";
            agent: string;
            child?: string;
            call_id?: string;
            task?: string;
            after?: number;
            /** @enum {string} */
            status?: "done" | "waiting" | "stopped" | "failed";
            answer?: string;
            requests?: string[];
            /** Format: date-time */
            expires_at?: string;
            mandate?: components["schemas"]["Mandate"];
            sources?: string[];
            usage?: components["schemas"]["Usage"];
            receipt?: components["schemas"]["Receipt"];
        } & components["schemas"]["Header"];
        InputRequestedEvent: {
            /** @constant */
            name: "input.requested";
            request_id: string;
            /** @enum {string} */
            kind: "fields" | "question" | "outcome" | "sign_in";
            message: string;
            url?: string;
            schema?: Json;
            arguments?: Json;
            for_page?: boolean;
            state?: string;
        } & (components["schemas"]["Header"] & components["schemas"]["Action"]);
        Intent: {
            name: string;
            score: number;
            example?: string;
            parameters?: {
                [key: string]: string;
            };
            state?: string;
        };
        Inverse: {
            tool: string;
            arguments?: Json;
            expect?: {
                [key: string]: string;
            };
        };
        JSONEvent: {
            /** @constant */
            name: "message.json";
            value?: Json;
            intent?: components["schemas"]["Intent"];
        } & (components["schemas"]["Header"] & components["schemas"]["Origin"]);
        Mandate: {
            above: string[];
            depth: number;
            tokens: number;
            cost?: number;
            narrowed?: string[][];
            allowed?: string[];
        };
        MessageEvent: {
            /** @constant */
            name: "llm.message";
            message_id: string;
            /** @enum {string} */
            stage?: "select" | "cancel" | "call" | "check" | "describe" | "compact" | "delegate" | "flow";
            text: string;
            thought?: string;
            calls?: components["schemas"]["Call"][];
            describes?: string[];
            sources?: string[];
            opaque?: components["schemas"]["Opaque"];
            stopped?: boolean;
        } & components["schemas"]["Header"];
        ModelRequestedEvent: {
            /** @constant */
            name: "llm.requested";
            /** @enum {string} */
            stage: "select" | "cancel" | "call" | "check" | "describe" | "compact" | "delegate" | "flow";
            model?: string;
            body?: string;
            digest: string;
            messages: number;
            tools: number;
            bytes: number;
            through?: number;
            prefix?: string;
            reset?: string;
        } & components["schemas"]["Header"];
        ModelRespondedEvent: {
            /** @constant */
            name: "llm.responded";
            /** @enum {string} */
            stage: "select" | "cancel" | "call" | "check" | "describe" | "compact" | "delegate" | "flow";
            model?: string;
            usage: components["schemas"]["Usage"];
            finish: string;
            duration_ms: number;
        } & components["schemas"]["Header"];
        Opaque: {
            provider: string;
            data: Json;
            lasting?: boolean;
        };
        Origin: {
            id?: string;
            human: boolean;
            sender?: string;
            request?: string;
            page?: components["schemas"]["Page"];
        };
        Page: {
            context?: components["schemas"]["PageContext"][];
            state?: Json;
            tools?: components["schemas"]["PageTool"][];
        };
        PageContext: {
            description: string;
            value: string;
        };
        PageTool: {
            name: string;
            description?: string;
            parameters?: Json;
        };
        PlanEvent: {
            /** @constant */
            name: "bdi.updated";
            beliefs?: string[];
            desires?: string[];
            intentions?: string[];
        } & components["schemas"]["Header"];
        Problem: {
            path: string;
            message: string;
        };
        Receipt: {
            text: string;
            changes?: components["schemas"]["Changed"][];
            failed?: number;
            not_sent?: number;
        };
        ResultsShownEvent: {
            /** @constant */
            name: "results.shown";
            texts: {
                [key: string]: string;
            };
        } & components["schemas"]["Header"];
        Row: {
            number: number;
            request_id?: string;
            arguments?: Json;
            target?: components["schemas"]["Target"];
            allowed_by?: string;
            approvers?: string[];
            summary: string;
            subject?: string;
            place?: string;
            fields?: components["schemas"]["FieldChange"][];
            undoable?: boolean;
            no_undo?: string;
            reason?: string;
            held?: boolean;
            thing?: string;
            before?: {
                [key: string]: string;
            };
            after?: {
                [key: string]: string;
            };
        } & components["schemas"]["Action"];
        RunEndedEvent: {
            /** @constant */
            name: "agent.stopped";
            /** @enum {string} */
            status: "done" | "waiting" | "stopped" | "failed";
            /** @enum {string} */
            waiting_for?: "person" | "timer" | "child";
            error?: string;
            output?: Json;
            /** Format: date-time */
            wake_at?: string;
            /** Format: date-time */
            since?: string;
            through?: number;
            receipt?: components["schemas"]["Receipt"];
            usage: components["schemas"]["Usage"];
            stages?: {
                [key: string]: components["schemas"]["Usage"];
            };
        } & components["schemas"]["Header"];
        RunStartedEvent: {
            /** @constant */
            name: "agent.started";
        } & components["schemas"]["Header"];
        SignalEvent: {
            name: `${"signal"}.${string}`;
            topic: string;
            data?: Json;
        } & components["schemas"]["Header"];
        SkillActivatedEvent: {
            /** @constant */
            name: "skill.activation.event";
            skill: string;
            by: string;
            allowed_tools?: string[];
            instructions?: string;
        } & components["schemas"]["Header"];
        Skipped: {
            summary: string;
            subject?: string;
            reason: string;
        };
        StateChangedEvent: {
            /** @constant */
            name: "state.changed";
            from: string;
            to: string;
            reason?: string;
            cause?: number;
            intent?: components["schemas"]["Intent"];
            missed?: boolean;
            variables?: {
                [key: string]: Json;
            };
            position?: Json;
        } & components["schemas"]["Header"];
        StatusEvent: {
            /** @constant */
            name: "status.updated";
            text: string;
            call_id?: string;
            progress?: number;
            total?: number;
            note?: boolean;
            from?: string;
        } & components["schemas"]["Header"];
        StopRequestedEvent: {
            /** @constant */
            name: "stop.requested";
            by?: string;
        } & components["schemas"]["Header"];
        Target: {
            name?: string;
            address?: string;
            identity?: string;
        };
        TextDeltaEvent: {
            /** @constant */
            name: "llm.response";
        } & (components["schemas"]["Header"] & components["schemas"]["Delta"]);
        TextEvent: {
            /** @constant */
            name: "message.text";
            text: string;
            intent?: components["schemas"]["Intent"];
            schema?: Json;
        } & (components["schemas"]["Header"] & components["schemas"]["Origin"]);
        ThoughtDeltaEvent: {
            /** @constant */
            name: "llm.thought";
        } & (components["schemas"]["Header"] & components["schemas"]["Delta"]);
        ToolCancelledEvent: {
            /** @constant */
            name: "tools.cancelled";
            tool: string;
            reason: string;
        } & components["schemas"]["Header"];
        ToolSelectedEvent: {
            /** @constant */
            name: "tools.selected";
            tool: string;
            operation?: string;
            reason: string;
            score?: number;
            digest?: string;
        } & components["schemas"]["Header"];
        ToolsInitializedEvent: {
            /** @constant */
            name: "tools.initialized";
            catalogue: number;
            whole: boolean;
            builtins?: string[];
        } & components["schemas"]["Header"];
        Undone: {
            set_id: string;
            call_id: string;
            agent?: string;
            address?: string;
            summary: string;
            subject?: string;
            expect?: {
                [key: string]: string;
            };
        };
        Usage: {
            input: number;
            cached?: number;
            cache_write?: number;
            output: number;
            reasoning?: number;
            cost?: number;
        };
        Use: {
            pointer: string;
            call_id: string;
            path: string;
        };
        WebhookEvent: {
            name: `${"github" | "gitlab"}.${string}`;
            platform: string;
            category: string;
            action: string;
            delivery?: string;
            payload?: Json;
            quiet?: boolean;
        } & components["schemas"]["Header"];
        WithdrawnEvent: {
            /** @constant */
            name: "llm.withdrawn";
            message_id: string;
            reason: string;
        } & components["schemas"]["Header"];
    };
    responses: {
        /** @description It is stored, and the work goes on */
        Accepted: {
            headers: {
                [name: string]: unknown;
            };
            content: {
                "application/json": components["schemas"]["Accepted"];
            };
        };
        /** @description The work has ended, needs a person, or rests until over two minutes after the request */
        Outcome: {
            headers: {
                [name: string]: unknown;
            };
            content: {
                "application/json": components["schemas"]["Accepted"] & {
                    /** @enum {string} */
                    status: "done" | "waiting" | "stopped" | "failed";
                    /**
                     * @example person
                     * @example timer
                     */
                    waiting_for?: string;
                    /**
                     * Format: date-time
                     * @description When the session goes on by itself
                     */
                    wake_at?: string;
                    /** @description The agent's last words, or what came of an undo */
                    text: string;
                    /** @description The answer to a message with a schema, or what a recipe returns */
                    output?: Json;
                    error?: string;
                    /** @description Each set that ended meanwhile */
                    ended?: components["schemas"]["ChangesEndedEvent"][];
                    pending: components["schemas"]["Requests"];
                    changes?: components["schemas"]["WaitingChanges"];
                };
            };
        };
        /** @description The cause of a refusal or a failure */
        Problem: {
            headers: {
                [name: string]: unknown;
            };
            content: {
                "application/json": {
                    error: string;
                };
            };
        };
    };
    parameters: {
        /** @description The session's id */
        Session: string;
        /** @description Reply when the work ends, with the agent's answer */
        Wait: boolean;
        /** @description Begin after this seq */
        After: number;
        /** @description Names or patterns, as in "llm.message,action.*" */
        Names: string;
        Limit: number;
    };
    requestBodies: {
        Event: {
            content: {
                "application/json": components["schemas"]["Publication"];
            };
        };
    };
    headers: never;
    pathItems: never;
}
export type $defs = Record<string, never>;
export interface operations {
    checkHealth: {
        parameters: {
        };
        responses: {
            /** @description It is up */
            200: {
                headers: {
                    [name: string]: unknown;
                };
            };
        };
    };
    listSessions: {
        parameters: {
            query?: {
                status?: components["schemas"]["Status"];
                /** @description List only sessions whose title or id holds each of these words, in any letter case. In an id, a word counts only at the start or after a separator such as "_". One request looks through 5,000 sessions, so a page may be short or empty although it has a "next". */
                q?: string;
                /** @description List the sub-agents of this session instead */
                parent?: string;
                /** @description The "next" of the page before */
                cursor?: string;
                limit?: components["parameters"]["Limit"];
            };
        };
        responses: {
            /** @description A page */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        sessions: components["schemas"]["Session"][];
                        next?: string;
                    };
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    getSession: {
        parameters: {
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
            };
        };
        responses: {
            /** @description The session */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Session"] & {
                        pending: components["schemas"]["Requests"];
                        changes?: components["schemas"]["WaitingChanges"];
                        usage: components["schemas"]["Spending"];
                    };
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    deleteSession: {
        parameters: {
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
            };
        };
        responses: {
            /** @description It is gone */
            204: {
                headers: {
                    [name: string]: unknown;
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    sendMessage: {
        parameters: {
            query?: {
                /** @description Reply when the work ends, with the agent's answer */
                wait?: components["parameters"]["Wait"];
            };
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
            };
        };
        requestBody: {
            content: {
                "application/json": {
                    text?: string;
                    /** @description A structured message */
                    json?: Json;
                    /** @description The ui.component event of the form that json fills in. Values that its schema forbids get 400. */
                    form?: {
                        session: string;
                        seq: number;
                    };
                    files?: components["schemas"]["Upload"][];
                    /** @description Makes sending the message twice count once. Another message under it gets 409. */
                    id?: string;
                    /** @description A JSON Schema that the answer to the text must fit */
                    schema?: Json;
                    /** @description The context and tools of the sender's page. A message without it has none. */
                    page?: components["schemas"]["Page"];
                };
            };
        };
        responses: {
            200: components["responses"]["Outcome"];
            202: components["responses"]["Accepted"];
            default: components["responses"]["Problem"];
        };
    };
    uploadFiles: {
        parameters: {
            query?: {
                /** @description Reply when the work ends, with the agent's answer */
                wait?: components["parameters"]["Wait"];
            };
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
            };
        };
        requestBody: {
            content: {
                "multipart/form-data": {
                    file: Blob[];
                    text?: string;
                    /** @description A Page */
                    page?: string;
                    /** @description Makes sending the message twice count once. Another message under it gets 409. */
                    id?: string;
                };
            };
        };
        responses: {
            200: components["responses"]["Outcome"];
            202: components["responses"]["Accepted"];
            default: components["responses"]["Problem"];
        };
    };
    answerRequest: {
        parameters: {
            query?: {
                /** @description Reply when the work ends, with the agent's answer */
                wait?: components["parameters"]["Wait"];
            };
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
            };
        };
        requestBody: {
            content: {
                "application/json": {
                    /** @description That of an approval.requested or input.requested event, or the set_id of a changes.proposed event for all its rows */
                    request_id: string;
                    /** @description Approves only these rows of the set, by number */
                    only?: number[];
                    /** @description Approves all rows of the set but these */
                    except?: number[];
                    /** @description Replaces the arguments of rows of the set, by number */
                    edits?: {
                        [key: string]: Json;
                    };
                    /** @description Ignored, since a call can be asked about twice */
                    call_id?: string;
                    /**
                     * @description Required unless value or files is given
                     * @enum {string}
                     */
                    decision?: "approve" | "deny";
                    /** @description Told to the model with a denial */
                    reason?: string;
                    /** @description Replaces the arguments of the approved call */
                    arguments?: Json;
                    /** @description Allows the tool for the rest of the session, if the request has offers_always */
                    always?: boolean;
                    /** @description Input that fits the request's schema */
                    value?: Json;
                    /** @description The page as it now is. It counts only from the session's owner. */
                    page?: components["schemas"]["Page"];
                    /** @description Files, by the names of the schema's properties */
                    files?: {
                        [key: string]: components["schemas"]["Upload"][];
                    };
                };
            };
        };
        responses: {
            200: components["responses"]["Outcome"];
            202: components["responses"]["Accepted"];
            default: components["responses"]["Problem"];
        };
    };
    listChanges: {
        parameters: {
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
            };
        };
        responses: {
            /** @description Oldest first */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        changes: {
                            set_id: string;
                            /** @description Whose log has the changes.proposed event */
                            session_id: string;
                            /** @description That event's */
                            seq: number;
                            /** Format: date-time */
                            time: string;
                            /** @description The set that this one reverses */
                            undoes?: string;
                            /** @description That of the first row */
                            summary: string;
                            /** @description That of the first row */
                            subject?: string;
                            rows: number;
                            /** @description The rows that happened or may have */
                            done: number;
                            /** @description The rows that an undo would try to reverse */
                            undoable: number;
                        }[];
                    };
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    undoChanges: {
        parameters: {
            query?: {
                /** @description Reply when the work ends, with the agent's answer */
                wait?: components["parameters"]["Wait"];
            };
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
            };
        };
        requestBody?: {
            content: {
                "application/json": {
                    /** @description By default the latest set in which anything was written */
                    set_id?: string;
                };
            };
        };
        responses: {
            200: components["responses"]["Outcome"];
            202: components["responses"]["Accepted"];
            default: components["responses"]["Problem"];
        };
    };
    listAllowed: {
        parameters: {
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
            };
        };
        responses: {
            /** @description Oldest first */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        allowed: {
                            /** @description A sub-agent's is named "agent/tool" */
                            tool: string;
                            operation?: string;
                            target?: components["schemas"]["Target"];
                            by: string;
                            /** Format: date-time */
                            since: string;
                        }[];
                    };
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    revokeAllowed: {
        parameters: {
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
                /** @description As listAllowed names it */
                tool: string;
            };
        };
        responses: {
            /** @description It asks again */
            204: {
                headers: {
                    [name: string]: unknown;
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    stopSession: {
        parameters: {
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
            };
        };
        responses: {
            202: components["responses"]["Accepted"];
            default: components["responses"]["Problem"];
        };
    };
    beginSignIn: {
        parameters: {
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
            };
        };
        requestBody: {
            content: {
                "application/json": {
                    request_id: string;
                };
            };
        };
        responses: {
            /** @description The provider's page, to be opened */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        url?: string;
                    };
                };
            };
        };
    };
    resumeSession: {
        parameters: {
            query?: {
                /** @description Reply when the work ends, with the agent's answer */
                wait?: components["parameters"]["Wait"];
            };
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
            };
        };
        responses: {
            200: components["responses"]["Outcome"];
            202: components["responses"]["Accepted"];
            default: components["responses"]["Problem"];
        };
    };
    watchEvents: {
        parameters: {
            query?: {
                /** @description Gives 404 unless the session was created at this time */
                created?: string;
                /** @description Begin after this seq */
                after?: components["parameters"]["After"];
                /** @description Names or patterns, as in "llm.message,action.*" */
                names?: components["parameters"]["Names"];
            };
            header?: {
                /** @description Overrides "after" */
                "Last-Event-ID"?: number;
            };
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
            };
        };
        responses: {
            /** @description A WebSocket that carries one event in each text message */
            101: {
                headers: {
                    [name: string]: unknown;
                };
            };
            /** @description One event in each "data" line, with the session's own seq as the id */
            200: {
                headers: {
                    /** @description The last seq when the stream began */
                    "Errand-Seq"?: number;
                    /** @description When the session was created */
                    "Errand-Created"?: string;
                    [name: string]: unknown;
                };
                content: {
                    "text/event-stream": string;
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    publishEvent: {
        parameters: {
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
            };
        };
        requestBody: components["requestBodies"]["Event"];
        responses: {
            202: components["responses"]["Accepted"];
            default: components["responses"]["Problem"];
        };
    };
    readLog: {
        parameters: {
            query?: {
                /** @description Begin after this seq */
                after?: components["parameters"]["After"];
                /** @description Names or patterns, as in "llm.message,action.*" */
                names?: components["parameters"]["Names"];
                limit?: components["parameters"]["Limit"];
            };
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
            };
        };
        responses: {
            /** @description A page, which a filter may leave empty although more follow */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        events: components["schemas"]["Events"];
                        /** @description The cursor of the next page */
                        after: number;
                        more: boolean;
                    };
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    showRequest: {
        parameters: {
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
                /** @description That of an llm.requested event */
                seq: number;
            };
        };
        responses: {
            /** @description The request, once the model has responded */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        /** @description The provider's raw request body */
                        body: string;
                        /** @description The seq of the request of that stage before it */
                        previous?: number;
                        /** @description How it differs from that one. It is absent if that one's body was not kept. */
                        changes?: {
                            /** @description A JSON Pointer */
                            path: string;
                            /** @description Absent for what was added */
                            old?: Json;
                            /** @description Absent for what was removed */
                            new?: Json;
                        }[];
                    };
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    previewFork: {
        parameters: {
            query?: {
                /** @description The seq of the last event to keep */
                at?: number;
            };
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
            };
        };
        responses: {
            /** @description What to know before forking */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        later?: components["schemas"]["Receipt"];
                        models: string[];
                    };
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    fork: {
        parameters: {
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
            };
        };
        requestBody: {
            content: {
                "application/json": {
                    /** @description The seq of the last event to keep */
                    at: number;
                    /** @description One of the preview's models */
                    model?: string;
                };
            };
        };
        responses: {
            /** @description The new session */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Session"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    exportScenario: {
        parameters: {
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
            };
        };
        responses: {
            /** @description A file for `errand bench call` */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/yaml": string;
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    downloadFile: {
        parameters: {
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
                seq: number;
            };
        };
        responses: {
            /** @description The file, as an attachment */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "*/*": Blob;
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    listArtifacts: {
        parameters: {
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
            };
        };
        responses: {
            /** @description Oldest first */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        artifacts: {
                            name: string;
                            media_type: string;
                            size: number;
                            version: number;
                            seq: number;
                        }[];
                    };
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    downloadArtifact: {
        parameters: {
            query?: {
                /** @description The newest by default */
                version?: number;
            };
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
                name: string;
            };
        };
        responses: {
            /** @description The file, as an attachment */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "*/*": Blob;
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    broadcastEvent: {
        parameters: {
        };
        requestBody: components["requestBodies"]["Event"];
        responses: {
            /** @description It is stored */
            202: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        name: string;
                    };
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    listSubscriptions: {
        parameters: {
        };
        responses: {
            /** @description By name */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        subscriptions: components["schemas"]["Subscription"][];
                    };
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    deleteSubscription: {
        parameters: {
            path: {
                name: string;
            };
        };
        responses: {
            /** @description It is removed */
            204: {
                headers: {
                    [name: string]: unknown;
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    resumeSubscription: {
        parameters: {
            path: {
                name: string;
            };
        };
        responses: {
            /** @description Its notices are due */
            204: {
                headers: {
                    [name: string]: unknown;
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    getInbox: {
        parameters: {
            query?: {
                limit?: components["parameters"]["Limit"];
                /** @description The "next" of the page before */
                cursor?: string;
            };
        };
        responses: {
            /** @description By session, newest first */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        waiting: {
                            session: components["schemas"]["Session"];
                            requests: components["schemas"]["Requests"];
                            changes?: components["schemas"]["WaitingChanges"];
                            /** @description Marks somebody else's requests, which wait for one of the caller's roles. Of their session, only the id is told. */
                            asker?: components["schemas"]["Person"];
                        }[];
                        /** @description Older sessions wait too */
                        more: boolean;
                        /** @description The cursor of the page that has them */
                        next?: string;
                    };
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    summarizeInbox: {
        parameters: {
        };
        responses: {
            /** @description The counts */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        /** @description The change sets and other requests that the caller can answer */
                        cards: number;
                        /** @description The entries on all pages of the inbox */
                        sessions: number;
                        /** @description Changes when any page does */
                        version: string;
                    };
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    listAnswered: {
        parameters: {
            query?: {
                limit?: components["parameters"]["Limit"];
                /** @description The "next" of the page before */
                cursor?: string;
            };
        };
        responses: {
            /** @description A page of requests */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        items: components["schemas"]["AnsweredRequest"][];
                        next?: string;
                    };
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    getCaller: {
        parameters: {
        };
        responses: {
            /** @description The caller */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Caller"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    exportAudit: {
        parameters: {
            query?: {
                format?: "json" | "csv";
                /** @description Only this person's writes */
                owner?: string;
                /** @description Only this session's writes */
                session?: string;
                /** @description A day in UTC, or a time in RFC 3339 */
                since?: string;
                /** @description The same, and not included */
                until?: string;
            };
        };
        responses: {
            /** @description A line for each write, oldest first */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/jsonl": string;
                    "text/csv": string;
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    erasePerson: {
        parameters: {
            path: {
                /** @description The person's id */
                person: string;
            };
        };
        responses: {
            /** @description It is gone */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        /** @description How many were erased */
                        sessions: number;
                    };
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    getLogin: {
        parameters: {
        };
        responses: {
            /** @description The answer */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        provider: boolean;
                    };
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    startLogin: {
        parameters: {
        };
        requestBody: {
            content: {
                "application/json": {
                    /** @description Where the provider sends the person back to */
                    redirect_uri: string;
                };
            };
        };
        responses: {
            /** @description Where to go, and what to keep meanwhile */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        url: string;
                        /** @description Accept only a return that has this */
                        state: string;
                        /** @description Redeems the code */
                        verifier: string;
                    };
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    exchangeGrant: {
        parameters: {
        };
        requestBody: {
            content: {
                "application/json": {
                    code?: string;
                    verifier?: string;
                    redirect_uri?: string;
                    /** @description In place of the other three */
                    refresh_token?: string;
                };
            };
        };
        responses: {
            /** @description The tokens */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Tokens"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    endLogin: {
        parameters: {
        };
        requestBody: {
            content: {
                "application/json": {
                    refresh_token?: string;
                    id_token?: string;
                    redirect_uri: string;
                };
            };
        };
        responses: {
            /** @description Where to go */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        /** @description Empty if the provider has no such page */
                        url: string;
                    };
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    listNotes: {
        parameters: {
            query?: {
                /** @description Whose notes, if not the caller's. Only for an operator */
                owner?: string;
            };
        };
        responses: {
            /** @description Oldest first, with the limits */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        notes: {
                            id: string;
                            text: string;
                            /** Format: date-time */
                            updated: string;
                        }[];
                        max_notes: number;
                        max_bytes: number;
                    };
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    addNote: {
        parameters: {
            query?: {
                /** @description Whose notes, if not the caller's. Only for an operator */
                owner?: string;
            };
        };
        requestBody: {
            content: {
                "application/json": {
                    /** @description Up to 500 bytes */
                    text: string;
                };
            };
        };
        responses: {
            /** @description The note as it is kept */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        id: string;
                        text: string;
                        /** Format: date-time */
                        updated: string;
                    };
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    correctNote: {
        parameters: {
            query?: {
                /** @description Whose notes, if not the caller's. Only for an operator */
                owner?: string;
            };
            path: {
                /** @description The note's id */
                note: string;
            };
        };
        requestBody: {
            content: {
                "application/json": {
                    /** @description Up to 500 bytes */
                    text: string;
                };
            };
        };
        responses: {
            /** @description The note as it is kept */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        id: string;
                        text: string;
                        /** Format: date-time */
                        updated: string;
                    };
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    deleteNote: {
        parameters: {
            query?: {
                /** @description Whose notes, if not the caller's. Only for an operator */
                owner?: string;
            };
            path: {
                /** @description The note's id */
                note: string;
            };
        };
        responses: {
            /** @description No later session reads it */
            204: {
                headers: {
                    [name: string]: unknown;
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    getOverview: {
        parameters: {
            query?: {
                hours?: number;
                /** @description The time zone in which periods begin, such as Europe/Berlin */
                zone?: string;
            };
        };
        responses: {
            /** @description Figures for all the caller's sessions, with their sub-agents */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        /** @description Those in which a request began */
                        sessions: number;
                        /** @description Some logs have not been read yet, so ask again */
                        partial: boolean;
                        /** @description How many sessions that leaves out */
                        unread?: number;
                        total: components["schemas"]["Figures"];
                        periods: components["schemas"]["Figures"][];
                        tools: {
                            name: string;
                            calls: number;
                            failed: number;
                            total_ms: number;
                        }[];
                    };
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    listRecipes: {
        parameters: {
        };
        responses: {
            /** @description Only an operator sees the file, text and findings of a recipe in the folder */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        /** @description The caller may write into the folder */
                        can_save: boolean;
                        recipes: {
                            name: string;
                            description: string;
                            /** @description The JSON Schema of its input */
                            input?: Json;
                            /** @description The caller saved it in chat */
                            own: boolean;
                            file?: string;
                            text?: string;
                            findings: {
                                line: number;
                                message: string;
                                /** @description The call no longer fits. Otherwise it could not be checked in full */
                                fails: boolean;
                            }[];
                        }[];
                    };
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    saveRecipe: {
        parameters: {
        };
        requestBody: {
            content: {
                "application/json": {
                    session_id: string;
                    name: string;
                    /** @description By default the request that led to the program */
                    description?: string;
                    replace?: boolean;
                };
            };
        };
        responses: {
            /** @description It is a tool from now on */
            201: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        name: string;
                        file: string;
                    };
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    deleteRecipe: {
        parameters: {
            path: {
                name: string;
            };
        };
        responses: {
            /** @description Deleted */
            204: {
                headers: {
                    [name: string]: unknown;
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    runRecipe: {
        parameters: {
            query?: {
                /** @description Reply when the work ends, with the agent's answer */
                wait?: components["parameters"]["Wait"];
            };
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
                name: string;
            };
        };
        requestBody?: {
            content: {
                "application/json": {
                    input?: Json;
                };
            };
        };
        responses: {
            200: components["responses"]["Outcome"];
            202: components["responses"]["Accepted"];
            default: components["responses"]["Problem"];
        };
    };
    exploreTools: {
        parameters: {
            query: {
                /** @description The request */
                q: string;
                top?: number;
                /** @description The first agent by default */
                agent?: string;
                /** @description One of a flow's tasks, in place of an agent */
                task?: string;
            };
        };
        responses: {
            /** @description The ranking and the offer */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        matches: {
                            name: string;
                            operation?: string;
                            description: string;
                            score: number;
                            reason: string;
                            weak: boolean;
                            offered: boolean;
                            risk: string;
                            /** @enum {string} */
                            permission: "allow" | "ask" | "deny";
                            /** @description Rules that look at the call, or name approvers, may decide otherwise */
                            conditional?: boolean;
                        }[];
                        offered: {
                            name: string;
                            description: string;
                            parameters?: Json;
                        }[];
                        /** @description An estimate of the offer's size */
                        tokens: number;
                    };
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    listTasks: {
        parameters: {
        };
        responses: {
            /** @description Their names, which /v1/tools takes */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        tasks: string[];
                    };
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    getSessionFigures: {
        parameters: {
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
            };
        };
        responses: {
            /** @description The counts so far. A fork's begin where it was forked. */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        model_calls: number;
                        /** @description Those that have ended, except the denied and the cancelled */
                        tool_calls: number;
                        usage: components["schemas"]["Usage"];
                    };
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    getFlow: {
        parameters: {
        };
        responses: {
            /** @description The graph */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Diagram"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    getFlowActivity: {
        parameters: {
        };
        responses: {
            /** @description The counts */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        sessions: number;
                        /** @description Older sessions were left out */
                        partial: boolean;
                        /** @description The sessions that are in each state */
                        present: {
                            [key: string]: number;
                        };
                        /** @description The messages that had none of each state's intents */
                        missed: {
                            [key: string]: number;
                        };
                        transitions: (components["schemas"]["Transition"] & {
                            count: number;
                        })[];
                    };
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    getSessionFlow: {
        parameters: {
            path: {
                /** @description The session's id */
                id: components["parameters"]["Session"];
            };
        };
        responses: {
            /** @description The counts */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        sessions: number;
                        /** @description Older sessions were left out */
                        partial: boolean;
                        /** @description The sessions that are in each state */
                        present: {
                            [key: string]: number;
                        };
                        /** @description The messages that had none of each state's intents */
                        missed: {
                            [key: string]: number;
                        };
                        transitions: (components["schemas"]["Transition"] & {
                            count: number;
                        })[];
                    };
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    listSchedules: {
        parameters: {
            query?: {
                limit?: components["parameters"]["Limit"];
                /** @description The "next" of the page before */
                cursor?: string;
            };
        };
        responses: {
            /** @description A page of schedules, newest first */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": {
                        schedules: components["schemas"]["Schedule"][];
                        next?: string;
                    };
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    deleteSchedule: {
        parameters: {
            path: {
                /** @description The schedule's id */
                id: string;
            };
        };
        responses: {
            /** @description It is deleted. The sessions of its runs are kept. */
            204: {
                headers: {
                    [name: string]: unknown;
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    pauseSchedule: {
        parameters: {
            path: {
                /** @description The schedule's id */
                id: string;
            };
        };
        responses: {
            /** @description The schedule */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Schedule"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    resumeSchedule: {
        parameters: {
            path: {
                /** @description The schedule's id */
                id: string;
            };
        };
        responses: {
            /** @description The schedule */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["Schedule"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    getAbout: {
        parameters: {
        };
        responses: {
            /** @description The description */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/json": components["schemas"]["About"];
                };
            };
            default: components["responses"]["Problem"];
        };
    };
    getDocument: {
        parameters: {
        };
        responses: {
            /** @description The document */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "application/yaml": string;
                };
            };
        };
    };
    runAGUI: {
        parameters: {
        };
        requestBody: {
            content: {
                "application/json": {
                    /** @description The session's id */
                    threadId: string;
                    runId: string;
                    messages?: Json[];
                    resume?: Json[];
                    protocolVersion?: string;
                    tools?: components["schemas"]["PageTool"][];
                    context?: components["schemas"]["PageContext"][];
                    state?: Json;
                    forwardedProps?: Json;
                };
            };
        };
        responses: {
            /** @description AG-UI events */
            200: {
                headers: {
                    [name: string]: unknown;
                };
                content: {
                    "text/event-stream": string;
                };
            };
            default: components["responses"]["Problem"];
        };
    };
}
