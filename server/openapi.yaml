openapi: 3.1.0
info:
  title: errand
  version: "1"
  description: Talk to an agent, follow each step that it takes, and answer what it asks.
servers:
  - url: /
security:
  - token: []
paths:
  /healthz:
    get:
      operationId: checkHealth
      summary: Check that the server is up
      security: []
      responses:
        "200": {description: It is up}
  /v1/sessions:
    get:
      operationId: listSessions
      summary: List sessions, most recently updated first
      parameters:
        - {name: status, in: query, schema: {$ref: "#/components/schemas/Status"}}
        - name: q
          in: query
          description: >-
            List only sessions whose title or id holds each of these words, in any letter case. In an id, a word
            counts only at the start or after a separator such as "_". One request looks
            through 5,000 sessions, so a page may be short or empty although it has a "next".
          schema: {type: string, maxLength: 500}
        - {name: parent, in: query, description: List the sub-agents of this session instead, schema: {type: string}}
        - {name: cursor, in: query, description: The "next" of the page before, schema: {type: string}}
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: A page
          content:
            application/json:
              schema:
                type: object
                required: [sessions]
                properties:
                  sessions: {type: array, items: {$ref: "#/components/schemas/Session"}}
                  next: {type: string}
        default: {$ref: "#/components/responses/Problem"}
  /v1/sessions/{id}:
    parameters: [{$ref: "#/components/parameters/Session"}]
    get:
      operationId: getSession
      summary: Describe a session, with its usage and what waits for a person
      responses:
        "200":
          description: The session
          content:
            application/json:
              schema:
                allOf:
                  - $ref: "#/components/schemas/Session"
                  - type: object
                    required: [pending, usage]
                    properties:
                      pending: {$ref: "#/components/schemas/Requests"}
                      changes: {$ref: "#/components/schemas/WaitingChanges"}
                      usage: {$ref: "#/components/schemas/Spending"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteSession
      summary: Erase a session with its files and its sub-agents
      responses:
        "204": {description: It is gone}
        default: {$ref: "#/components/responses/Problem"}
  /v1/sessions/{id}/messages:
    parameters: [{$ref: "#/components/parameters/Session"}, {$ref: "#/components/parameters/Wait"}]
    post:
      operationId: sendMessage
      summary: Send a message to the agent
      description: The first message creates the session. New words withdraw whatever waits for an answer.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                text: {type: string}
                json: {description: A structured message}
                form:
                  type: object
                  description: The ui.component event of the form that json fills in. Values that its schema forbids get 400.
                  required: [session, seq]
                  properties: {session: {type: string}, seq: {type: integer}}
                files: {type: array, maxItems: 100, items: {$ref: "#/components/schemas/Upload"}}
                id: {type: string, description: Makes sending the message twice count once. Another message under it gets 409.}
                schema: {type: object, description: A JSON Schema that the answer to the text must fit}
                page: {$ref: "#/components/schemas/Page", description: The context and tools of the sender's page. A message without it has none.}
      responses: &started
        "200": {$ref: "#/components/responses/Outcome"}
        "202": {$ref: "#/components/responses/Accepted"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/sessions/{id}/files:
    parameters: [{$ref: "#/components/parameters/Session"}, {$ref: "#/components/parameters/Wait"}]
    post:
      operationId: uploadFiles
      summary: Upload files as a message, with or without text
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema:
              type: object
              required: [file]
              properties:
                file: {type: array, maxItems: 100, items: {type: string, format: binary}}
                text: {type: string}
                page: {type: string, contentMediaType: application/json, description: A Page}
                id: {type: string, description: Makes sending the message twice count once. Another message under it gets 409.}
      responses: *started
  /v1/sessions/{id}/answers:
    parameters: [{$ref: "#/components/parameters/Session"}, {$ref: "#/components/parameters/Wait"}]
    post:
      operationId: answerRequest
      summary: Approve or deny a change set or a call, or supply requested input
      description: Only the first answer to a request counts. Any other gets 409, as does an answer to a set that has changed. A request with approvers takes an approval only from them or the operator, with no edits, and otherwise gives 403. An approver always gets 202.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [request_id]
              properties:
                request_id:
                  type: string
                  description: That of an approval.requested or input.requested event, or the set_id of a changes.proposed event for all its rows
                only: {type: array, items: {type: integer}, description: "Approves only these rows of the set, by number"}
                except: {type: array, items: {type: integer}, description: Approves all rows of the set but these}
                edits: {type: object, additionalProperties: {type: object}, description: "Replaces the arguments of rows of the set, by number"}
                call_id: {type: string, description: "Ignored, since a call can be asked about twice"}
                decision: {type: string, enum: [approve, deny], description: Required unless value or files is given}
                reason: {type: string, description: Told to the model with a denial}
                arguments: {type: object, description: Replaces the arguments of the approved call}
                always: {type: boolean, description: "Allows the tool for the rest of the session, if the request has offers_always"}
                value: {type: object, description: Input that fits the request's schema}
                page: {$ref: "#/components/schemas/Page", description: The page as it now is. It counts only from the session's owner.}
                files:
                  type: object
                  description: Files, by the names of the schema's properties
                  additionalProperties: {type: array, items: {$ref: "#/components/schemas/Upload"}}
      responses: *started
  /v1/sessions/{id}/changes:
    parameters: [{$ref: "#/components/parameters/Session"}]
    get:
      operationId: listChanges
      summary: List the change sets of a session and its sub-agents
      responses:
        "200":
          description: Oldest first
          content:
            application/json:
              schema:
                type: object
                required: [changes]
                properties:
                  changes:
                    type: array
                    items:
                      type: object
                      required: [set_id, session_id, seq, time, summary, rows, done, undoable]
                      properties:
                        set_id: {type: string}
                        session_id: {type: string, description: Whose log has the changes.proposed event}
                        seq: {type: integer, description: That event's}
                        time: {type: string, format: date-time}
                        undoes: {type: string, description: The set that this one reverses}
                        summary: {type: string, description: That of the first row}
                        subject: {type: string, description: That of the first row}
                        rows: {type: integer}
                        done: {type: integer, description: The rows that happened or may have}
                        undoable: {type: integer, description: The rows that an undo would try to reverse}
        default: {$ref: "#/components/responses/Problem"}
  /v1/sessions/{id}/undo:
    parameters: [{$ref: "#/components/parameters/Session"}, {$ref: "#/components/parameters/Wait"}]
    post:
      operationId: undoChanges
      summary: Propose the reverse of a change set
      description: The reverse is approved like any other set. Nothing to reverse gives 400, and a session that runs or waits 409.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                set_id: {type: string, description: By default the latest set in which anything was written}
      responses: *started
  /v1/sessions/{id}/allowed:
    parameters: [{$ref: "#/components/parameters/Session"}]
    get:
      operationId: listAllowed
      summary: List the tools that a person has allowed for the rest of the session
      responses:
        "200":
          description: Oldest first
          content:
            application/json:
              schema:
                type: object
                required: [allowed]
                properties:
                  allowed:
                    type: array
                    items:
                      type: object
                      required: [tool, by, since]
                      properties:
                        tool: {type: string, description: A sub-agent's is named "agent/tool"}
                        operation: {type: string}
                        target: {$ref: "#/components/schemas/Target"}
                        by: {type: string}
                        since: {type: string, format: date-time}
        default: {$ref: "#/components/responses/Problem"}
  /v1/sessions/{id}/allowed/{tool}:
    parameters:
      - $ref: "#/components/parameters/Session"
      - {name: tool, in: path, required: true, description: As listAllowed names it, schema: {type: string}}
    delete:
      operationId: revokeAllowed
      summary: Make an allowed tool ask for approval again
      responses:
        "204": {description: It asks again}
        default: {$ref: "#/components/responses/Problem"}
  /v1/sessions/{id}/stop:
    parameters: [{$ref: "#/components/parameters/Session"}]
    post:
      operationId: stopSession
      summary: Stop the run, and withdraw what waits for a person
      responses: &accepted
        "202": {$ref: "#/components/responses/Accepted"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/sessions/{id}/sign-in:
    parameters: [{$ref: "#/components/parameters/Session"}]
    post:
      operationId: beginSignIn
      summary: Begin the sign-in that a request of the kind sign_in asks for
      description: Only the session's owner may. A cookie ties the sign-in to this browser, so that it needs no code.
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [request_id], properties: {request_id: {type: string}}}
      responses:
        "200":
          description: The provider's page, to be opened
          content:
            application/json:
              schema: {type: object, properties: {url: {type: string}}}
  /v1/sessions/{id}/resume:
    parameters: [{$ref: "#/components/parameters/Session"}, {$ref: "#/components/parameters/Wait"}]
    post:
      operationId: resumeSession
      summary: Go on after a failure or a stop
      responses: *started
  /v1/sessions/{id}/events:
    parameters: [{$ref: "#/components/parameters/Session"}]
    get:
      operationId: watchEvents
      summary: Follow a session's events live, as SSE or over a WebSocket
      description: The stream ends only if the session is deleted. To read what is stored, use readLog.
      parameters:
        - {name: Last-Event-ID, in: header, description: Overrides "after", schema: {type: integer}}
        - {name: created, in: query, description: Gives 404 unless the session was created at this time, schema: {type: string, format: date-time}}
        - $ref: "#/components/parameters/After"
        - $ref: "#/components/parameters/Names"
      responses:
        "101": {description: A WebSocket that carries one event in each text message}
        "200":
          description: One event in each "data" line, with the session's own seq as the id
          headers:
            Errand-Seq: {description: The last seq when the stream began, schema: {type: integer}}
            Errand-Created: {description: When the session was created, schema: {type: string, format: date-time}}
          content: {text/event-stream: {schema: {type: string}}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: publishEvent
      summary: Publish a signal or a display event to one session
      description: An operator may also publish messages and webhooks.
      requestBody: {$ref: "#/components/requestBodies/Event"}
      responses: *accepted
  /v1/sessions/{id}/log:
    parameters: [{$ref: "#/components/parameters/Session"}]
    get:
      operationId: readLog
      summary: Read a page of a session's stored events
      parameters:
        - $ref: "#/components/parameters/After"
        - $ref: "#/components/parameters/Names"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: A page, which a filter may leave empty although more follow
          content:
            application/json:
              schema:
                type: object
                required: [events, after, more]
                properties:
                  events: {$ref: "#/components/schemas/Events"}
                  after: {type: integer, description: The cursor of the next page}
                  more: {type: boolean}
        default: {$ref: "#/components/responses/Problem"}
  /v1/sessions/{id}/requests/{seq}:
    parameters:
      - $ref: "#/components/parameters/Session"
      - {name: seq, in: path, required: true, description: That of an llm.requested event, schema: {type: integer}}
    get:
      operationId: showRequest
      summary: Read what a model was sent (operators only)
      responses:
        "200":
          description: The request, once the model has responded
          content:
            application/json:
              schema:
                type: object
                required: [body]
                properties:
                  body: {type: string, description: The provider's raw request body}
                  previous: {type: integer, description: The seq of the request of that stage before it}
                  changes:
                    type: array
                    description: How it differs from that one. It is absent if that one's body was not kept.
                    items:
                      type: object
                      required: [path]
                      properties:
                        path: {type: string, description: A JSON Pointer}
                        old: {description: Absent for what was added}
                        new: {description: Absent for what was removed}
        default: {$ref: "#/components/responses/Problem"}
  /v1/sessions/{id}/fork:
    parameters: [{$ref: "#/components/parameters/Session"}]
    get:
      operationId: previewFork
      summary: See which writes came after an event, and which models a fork may ask
      parameters:
        - {name: at, in: query, description: The seq of the last event to keep, schema: {type: integer}}
      responses:
        "200":
          description: What to know before forking
          content:
            application/json:
              schema:
                type: object
                required: [models]
                properties:
                  later: {$ref: "#/components/schemas/Receipt"}
                  models: {type: array, items: {type: string}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: fork
      summary: Copy one of your sessions up to an event
      description: >-
        The fork rests until it is resumed or sent a message. It has no open calls, no "always" and nothing to undo.
        A caller may make 20 forks in a row, and then one a second.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [at]
              properties:
                at: {type: integer, description: The seq of the last event to keep}
                model: {type: string, description: One of the preview's models}
      responses:
        "201":
          description: The new session
          content: {application/json: {schema: {$ref: "#/components/schemas/Session"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/sessions/{id}/scenario:
    parameters: [{$ref: "#/components/parameters/Session"}]
    get:
      operationId: exportScenario
      summary: Download a session as a benchmark scenario, without its secrets and files
      responses:
        "200":
          description: A file for `errand bench call`
          content: {application/yaml: {schema: {type: string}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/sessions/{id}/files/{seq}:
    parameters:
      - $ref: "#/components/parameters/Session"
      - {name: seq, in: path, required: true, schema: {type: integer}}
    get:
      operationId: downloadFile
      summary: Download the upload, artifact or whole result that an event holds
      responses: &download
        "200":
          description: The file, as an attachment
          content: {"*/*": {schema: {type: string, format: binary}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/sessions/{id}/artifacts:
    parameters: [{$ref: "#/components/parameters/Session"}]
    get:
      operationId: listArtifacts
      summary: List every version of a session's artifacts
      responses:
        "200":
          description: Oldest first
          content:
            application/json:
              schema:
                type: object
                required: [artifacts]
                properties:
                  artifacts:
                    type: array
                    items:
                      type: object
                      required: [name, media_type, size, version, seq]
                      properties:
                        name: {type: string}
                        media_type: {type: string}
                        size: {type: integer}
                        version: {type: integer}
                        seq: {type: integer}
        default: {$ref: "#/components/responses/Problem"}
  /v1/sessions/{id}/artifacts/{name}:
    parameters:
      - $ref: "#/components/parameters/Session"
      - {name: name, in: path, required: true, schema: {type: string}}
    get:
      operationId: downloadArtifact
      summary: Download an artifact by name
      parameters:
        - {name: version, in: query, description: The newest by default, schema: {type: integer}}
      responses: *download
  /v1/broadcasts:
    post:
      operationId: broadcastEvent
      summary: Broadcast an event to every session that waits for it
      description: For operators only.
      requestBody: {$ref: "#/components/requestBodies/Event"}
      responses:
        "202": {description: It is stored, content: {application/json: {schema: {type: object, required: [name], properties: {name: {type: string}}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/subscriptions:
    get:
      operationId: listSubscriptions
      summary: List the subscriptions to outgoing events, with their backlogs and what was dropped
      description: For operators only.
      responses:
        "200":
          description: By name
          content:
            application/json:
              schema:
                type: object
                required: [subscriptions]
                properties:
                  subscriptions: {type: array, items: {$ref: "#/components/schemas/Subscription"}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/subscriptions/{name}:
    parameters: [{name: name, in: path, required: true, schema: {type: string}}]
    delete:
      operationId: deleteSubscription
      summary: Remove a subscription with its backlog
      description: For operators only.
      responses:
        "204": {description: It is removed}
        default: {$ref: "#/components/responses/Problem"}
  /v1/subscriptions/{name}/resume:
    parameters: [{name: name, in: path, required: true, schema: {type: string}}]
    post:
      operationId: resumeSubscription
      summary: Try a subscription's notices again now, and enable it after a 410
      description: For operators only.
      responses:
        "204": {description: Its notices are due}
        default: {$ref: "#/components/responses/Problem"}
  /v1/inbox:
    get:
      operationId: getInbox
      summary: List the approvals and questions that wait for a person
      parameters:
        - {$ref: "#/components/parameters/Limit"}
        - {name: cursor, in: query, description: The "next" of the page before, schema: {type: string}}
      responses:
        "200":
          description: By session, newest first
          content:
            application/json:
              schema:
                type: object
                required: [waiting, more]
                properties:
                  waiting:
                    type: array
                    items:
                      type: object
                      required: [session, requests]
                      properties:
                        session: {$ref: "#/components/schemas/Session"}
                        requests: {$ref: "#/components/schemas/Requests"}
                        changes: {$ref: "#/components/schemas/WaitingChanges"}
                        asker:
                          $ref: "#/components/schemas/Person"
                          description: Marks somebody else's requests, which wait for one of the caller's roles. Of their session, only the id is told.
                  more: {type: boolean, description: Older sessions wait too}
                  next: {type: string, description: The cursor of the page that has them}
        default: {$ref: "#/components/responses/Problem"}
  /v1/inbox/summary:
    get:
      operationId: summarizeInbox
      summary: Count all that is in the inbox, and say whether it has changed
      responses:
        "200":
          description: The counts
          content:
            application/json:
              schema:
                type: object
                required: [cards, sessions, version]
                properties:
                  cards: {type: integer, description: "The change sets and other requests that the caller can answer"}
                  sessions: {type: integer, description: The entries on all pages of the inbox}
                  version: {type: string, description: Changes when any page does}
        default: {$ref: "#/components/responses/Problem"}
  /v1/inbox/answered:
    get:
      operationId: listAnswered
      summary: List the requests that the caller has answered as an approver, newest first, with what came of them
      parameters:
        - {$ref: "#/components/parameters/Limit"}
        - {name: cursor, in: query, description: The "next" of the page before, schema: {type: string}}
      responses:
        "200":
          description: A page of requests
          content:
            application/json:
              schema:
                type: object
                required: [items]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/AnsweredRequest"}}
                  next: {type: string}
        default: {$ref: "#/components/responses/Problem"}
  /v1/me:
    get:
      operationId: getCaller
      summary: Describe the caller, with their roles and claims
      responses:
        "200": {description: The caller, content: {application/json: {schema: {$ref: "#/components/schemas/Caller"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/audit:
    get:
      operationId: exportAudit
      summary: Export who asked for each write, who approved it, as whom it was sent and what came of it
      description: For operators. A failure breaks the connection, so that a part never passes for the whole.
      parameters:
        - {name: format, in: query, schema: {type: string, enum: [json, csv], default: json}}
        - {name: owner, in: query, description: Only this person's writes, schema: {type: string}}
        - {name: session, in: query, description: Only this session's writes, schema: {type: string}}
        - {name: since, in: query, description: "A day in UTC, or a time in RFC 3339", schema: {type: string}}
        - {name: until, in: query, description: "The same, and not included", schema: {type: string}}
      responses:
        "200":
          description: A line for each write, oldest first
          content: {application/jsonl: {schema: {type: string}}, text/csv: {schema: {type: string}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/people/{person}:
    parameters: [{name: person, in: path, required: true, description: The person's id, schema: {type: string}}]
    delete:
      operationId: erasePerson
      summary: Erase all that one person has, with their part of the audit record
      description: For operators.
      responses:
        "200":
          description: It is gone
          content:
            application/json:
              schema: {type: object, required: [sessions], properties: {sessions: {type: integer, description: How many were erased}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/login:
    get:
      operationId: getLogin
      summary: Learn whether the console can sign people in at a provider
      security: []
      responses:
        "200":
          description: The answer
          content: {application/json: {schema: {type: object, required: [provider], properties: {provider: {type: boolean}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/login/start:
    post:
      operationId: startLogin
      summary: Begin a sign-in at the provider
      security: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [redirect_uri]
              properties:
                redirect_uri: {type: string, description: Where the provider sends the person back to}
      responses:
        "200":
          description: Where to go, and what to keep meanwhile
          content:
            application/json:
              schema:
                type: object
                required: [url, state, verifier]
                properties:
                  url: {type: string}
                  state: {type: string, description: Accept only a return that has this}
                  verifier: {type: string, description: Redeems the code}
        default: {$ref: "#/components/responses/Problem"}
  /v1/login/token:
    post:
      operationId: exchangeGrant
      summary: Trade a code or a refresh token for a bearer token
      security: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                code: {type: string}
                verifier: {type: string}
                redirect_uri: {type: string}
                refresh_token: {type: string, description: In place of the other three}
      responses:
        "200": {description: The tokens, content: {application/json: {schema: {$ref: "#/components/schemas/Tokens"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/login/end:
    post:
      operationId: endLogin
      summary: Revoke a refresh token, and get the provider's page for signing out
      security: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [redirect_uri]
              properties:
                refresh_token: {type: string}
                id_token: {type: string}
                redirect_uri: {type: string}
      responses:
        "200":
          description: Where to go
          content:
            application/json:
              schema: {type: object, required: [url], properties: {url: {type: string, description: Empty if the provider has no such page}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/notes:
    parameters:
      - &notesOwner {name: owner, in: query, description: "Whose notes, if not the caller's. Only for an operator", schema: {type: string}}
    get:
      operationId: listNotes
      summary: List the notes that the agent keeps about the caller
      responses:
        "200":
          description: Oldest first, with the limits
          content:
            application/json:
              schema:
                type: object
                required: [notes, max_notes, max_bytes]
                properties:
                  notes:
                    type: array
                    items: &note
                      type: object
                      required: [id, text, updated]
                      properties: {id: {type: string}, text: {type: string}, updated: {type: string, format: date-time}}
                  max_notes: {type: integer}
                  max_bytes: {type: integer}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: addNote
      summary: Keep a note, unless there is one with that text
      requestBody: &noteText
        required: true
        content: {application/json: {schema: {type: object, required: [text], properties: {text: {type: string, description: Up to 500 bytes}}}}}
      responses: &keptNote
        "200": {description: The note as it is kept, content: {application/json: {schema: *note}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/notes/{note}:
    parameters:
      - {name: note, in: path, required: true, description: The note's id, schema: {type: string}}
      - *notesOwner
    post:
      operationId: correctNote
      summary: Replace a note's text
      requestBody: *noteText
      responses: *keptNote
    delete:
      operationId: deleteNote
      summary: Delete a note
      responses:
        "204": {description: No later session reads it}
        default: {$ref: "#/components/responses/Problem"}
  /v1/overview:
    get:
      operationId: getOverview
      summary: Count requests by outcome, with latency, tokens, cost and the most-used tools
      parameters:
        - {name: hours, in: query, schema: {type: integer, default: 24, maximum: 720}}
        - {name: zone, in: query, description: "The time zone in which periods begin, such as Europe/Berlin", schema: {type: string, default: UTC}}
      responses:
        "200":
          description: Figures for all the caller's sessions, with their sub-agents
          content:
            application/json:
              schema:
                type: object
                required: [sessions, partial, total, periods, tools]
                properties:
                  sessions: {type: integer, description: Those in which a request began}
                  partial: {type: boolean, description: "Some logs have not been read yet, so ask again"}
                  unread: {type: integer, description: How many sessions that leaves out}
                  total: {$ref: "#/components/schemas/Figures"}
                  periods: {type: array, items: {$ref: "#/components/schemas/Figures"}}
                  tools:
                    type: array
                    items:
                      type: object
                      required: [name, calls, failed, total_ms]
                      properties:
                        name: {type: string}
                        calls: {type: integer}
                        failed: {type: integer}
                        total_ms: {type: number}
        default: {$ref: "#/components/responses/Problem"}
  /v1/recipes:
    get:
      operationId: listRecipes
      summary: List the operator's recipes and the caller's own, checked against today's tools
      responses:
        "200":
          description: Only an operator sees the file, text and findings of a recipe in the folder
          content:
            application/json:
              schema:
                type: object
                required: [can_save, recipes]
                properties:
                  can_save: {type: boolean, description: The caller may write into the folder}
                  recipes:
                    type: array
                    items:
                      type: object
                      required: [name, description, own, findings]
                      properties:
                        name: {type: string}
                        description: {type: string}
                        input: {type: object, description: The JSON Schema of its input}
                        own: {type: boolean, description: The caller saved it in chat}
                        file: {type: string}
                        text: {type: string}
                        findings:
                          type: array
                          items:
                            type: object
                            required: [line, message, fails]
                            properties:
                              line: {type: integer}
                              message: {type: string}
                              fails: {type: boolean, description: The call no longer fits. Otherwise it could not be checked in full}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: saveRecipe
      summary: Write a session's last program into the folder of recipes
      description: For operators. A name that a recipe already has gives 409.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [session_id, name]
              properties:
                session_id: {type: string}
                name: {type: string}
                description: {type: string, description: By default the request that led to the program}
                replace: {type: boolean}
      responses:
        "201":
          description: It is a tool from now on
          content:
            application/json:
              schema: {type: object, required: [name, file], properties: {name: {type: string}, file: {type: string}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/recipes/{name}:
    parameters: [{name: name, in: path, required: true, schema: {type: string}}]
    delete:
      operationId: deleteRecipe
      summary: Delete a recipe that the caller saved in chat
      responses:
        "204": {description: Deleted}
        default: {$ref: "#/components/responses/Problem"}
  /v1/sessions/{id}/recipes/{name}:
    parameters:
      - {$ref: "#/components/parameters/Session"}
      - {name: name, in: path, required: true, schema: {type: string}}
      - {$ref: "#/components/parameters/Wait"}
    post:
      operationId: runRecipe
      summary: Run a recipe with no model
      description: It creates the session if need be. An unknown recipe or an input that does not fit gives 400, and a session that runs or waits 409.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                input: {type: object}
      responses: *started
  /v1/tools:
    get:
      operationId: exploreTools
      summary: Rank the tools for a request, and show what the model would be offered
      parameters:
        - {name: q, in: query, required: true, description: The request, schema: {type: string}}
        - {name: top, in: query, schema: {type: integer, default: 10, maximum: 100}}
        - {name: agent, in: query, description: The first agent by default, schema: {type: string}}
        - {name: task, in: query, description: "One of a flow's tasks, in place of an agent", schema: {type: string}}
      responses:
        "200":
          description: The ranking and the offer
          content:
            application/json:
              schema:
                type: object
                required: [matches, offered, tokens]
                properties:
                  matches:
                    type: array
                    items:
                      type: object
                      required: [name, description, score, reason, weak, offered, risk, permission]
                      properties:
                        name: {type: string}
                        operation: {type: string}
                        description: {type: string}
                        score: {type: number}
                        reason: {type: string}
                        weak: {type: boolean}
                        offered: {type: boolean}
                        risk: {type: string}
                        permission: {type: string, enum: [allow, ask, deny]}
                        conditional: {type: boolean, description: "Rules that look at the call, or name approvers, may decide otherwise"}
                  offered:
                    type: array
                    items:
                      type: object
                      required: [name, description]
                      properties:
                        name: {type: string}
                        description: {type: string}
                        parameters: {type: object}
                  tokens: {type: integer, description: An estimate of the offer's size}
        default: {$ref: "#/components/responses/Problem"}
  /v1/tools/tasks:
    get:
      operationId: listTasks
      summary: List the tasks that the flow's states give its agent, each with tools of its own
      responses:
        "200":
          description: Their names, which /v1/tools takes
          content:
            application/json:
              schema: {type: object, required: [tasks], properties: {tasks: {type: array, items: {type: string}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/sessions/{id}/figures:
    parameters: [{$ref: "#/components/parameters/Session"}]
    get:
      operationId: getSessionFigures
      summary: Count a session's model calls, tool calls and usage, with those of its sub-agents
      responses:
        "200":
          description: The counts so far. A fork's begin where it was forked.
          content:
            application/json:
              schema:
                type: object
                required: [model_calls, tool_calls, usage]
                properties:
                  model_calls: {type: integer}
                  tool_calls: {type: integer, description: "Those that have ended, except the denied and the cancelled"}
                  usage: {$ref: "#/components/schemas/Usage"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/flow:
    get:
      operationId: getFlow
      summary: Get the diagram of the flow, if the server runs one
      responses:
        "200": {description: The graph, content: {application/json: {schema: {$ref: "#/components/schemas/Diagram"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/flow/activity:
    get:
      operationId: getFlowActivity
      summary: Count the states, transitions and missed intents of the 1,000 most recent sessions
      responses: &activity
        "200":
          description: The counts
          content:
            application/json:
              schema:
                type: object
                required: [sessions, partial, present, missed, transitions]
                properties:
                  sessions: {type: integer}
                  partial: {type: boolean, description: Older sessions were left out}
                  present: {type: object, additionalProperties: {type: integer}, description: The sessions that are in each state}
                  missed: {type: object, additionalProperties: {type: integer}, description: The messages that had none of each state's intents}
                  transitions:
                    type: array
                    items: {allOf: [{$ref: "#/components/schemas/Transition"}, {type: object, required: [count], properties: {count: {type: integer}}}]}
        default: {$ref: "#/components/responses/Problem"}
  /v1/sessions/{id}/flow:
    parameters: [{$ref: "#/components/parameters/Session"}]
    get:
      operationId: getSessionFlow
      summary: Get a session's state in the flow, and count its transitions and missed intents
      responses: *activity
  /v1/schedules:
    get:
      operationId: listSchedules
      summary: List schedules, with their next and last runs
      description: An operator gets the declared ones and then everybody's. Other callers get their own.
      parameters:
        - {$ref: "#/components/parameters/Limit"}
        - {name: cursor, in: query, description: The "next" of the page before, schema: {type: string}}
      responses:
        "200":
          description: A page of schedules, newest first
          content:
            application/json:
              schema:
                type: object
                required: [schedules]
                properties:
                  schedules: {type: array, items: {$ref: "#/components/schemas/Schedule"}}
                  next: {type: string}
        default: {$ref: "#/components/responses/Problem"}
  /v1/schedules/{id}:
    parameters: &schedule [{name: id, in: path, required: true, description: The schedule's id, schema: {type: string}}]
    delete:
      operationId: deleteSchedule
      summary: Delete a schedule that a person made
      responses:
        "204": {description: It is deleted. The sessions of its runs are kept.}
        default: {$ref: "#/components/responses/Problem"}
  /v1/schedules/{id}/pause:
    parameters: *schedule
    post:
      operationId: pauseSchedule
      summary: Pause a schedule
      responses: &scheduled
        "200": {description: The schedule, content: {application/json: {schema: {$ref: "#/components/schemas/Schedule"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/schedules/{id}/resume:
    parameters: *schedule
    post:
      operationId: resumeSchedule
      summary: Resume a schedule, from its next time
      responses: *scheduled
  /v1/about:
    get:
      operationId: getAbout
      summary: Describe the caller, and the agents with their models and skills
      responses:
        "200": {description: The description, content: {application/json: {schema: {$ref: "#/components/schemas/About"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/openapi.yaml:
    get:
      operationId: getDocument
      summary: Get this document
      responses:
        "200": {description: The document, content: {application/yaml: {schema: {type: string}}}}
  /agui:
    post:
      operationId: runAGUI
      summary: Run the agent by the AG-UI protocol
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              description: A RunAgentInput of AG-UI 1.0
              required: [threadId, runId]
              properties:
                threadId: {type: string, description: The session's id}
                runId: {type: string}
                messages: {type: array, items: {type: object}}
                resume: {type: array, items: {type: object}}
                protocolVersion: {type: string}
                tools: {type: array, items: {$ref: "#/components/schemas/PageTool"}}
                context: {type: array, items: {$ref: "#/components/schemas/PageContext"}}
                state: {}
                forwardedProps: {}
      responses:
        "200": {description: AG-UI events, content: {text/event-stream: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Problem"}
components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: "The operator's token, or a person's from the OpenID provider"}
  parameters:
    Session: {name: id, in: path, required: true, description: The session's id, schema: {type: string, maxLength: 256}}
    Wait: {name: wait, in: query, description: "Reply when the work ends, with the agent's answer", schema: {type: boolean}}
    After: {name: after, in: query, description: Begin after this seq, schema: {type: integer, minimum: 0}}
    Names: {name: names, in: query, description: 'Names or patterns, as in "llm.message,action.*"', schema: {type: string}}
    Limit: {name: limit, in: query, schema: {type: integer, default: 100, maximum: 1000}}
  requestBodies:
    Event:
      required: true
      content: {application/json: {schema: {$ref: "#/components/schemas/Publication"}}}
  responses:
    Accepted:
      description: It is stored, and the work goes on
      content: {application/json: {schema: {$ref: "#/components/schemas/Accepted"}}}
    Outcome:
      description: The work has ended, needs a person, or rests until over two minutes after the request
      content:
        application/json:
          schema:
            allOf:
              - $ref: "#/components/schemas/Accepted"
              - type: object
                required: [status, text, pending]
                properties:
                  status: {type: string, enum: [done, waiting, stopped, failed]}
                  waiting_for: {type: string, examples: [person, timer]}
                  wake_at: {type: string, format: date-time, description: When the session goes on by itself}
                  text: {type: string, description: "The agent's last words, or what came of an undo"}
                  output: {description: "The answer to a message with a schema, or what a recipe returns"}
                  error: {type: string}
                  ended: {type: array, items: {$ref: "#/components/schemas/ChangesEndedEvent"}, description: Each set that ended meanwhile}
                  pending: {$ref: "#/components/schemas/Requests"}
                  changes: {$ref: "#/components/schemas/WaitingChanges"}
    Problem:
      description: The cause of a refusal or a failure
      content:
        application/json:
          schema: {type: object, required: [error], properties: {error: {type: string}}}
  schemas:
    Schedule:
      type: object
      required: [id, name, cron, declared, when, paused, runs]
      properties:
        id: {type: string}
        name: {type: string}
        cron: {type: string}
        zone: {type: string, description: UTC if absent}
        recipe: {type: string}
        input: {type: object}
        text: {type: string}
        owner: {type: string}
        declared: {type: boolean, description: It comes from the server's settings}
        when: {type: string, description: Its times in plain words}
        paused: {type: boolean}
        next: {type: string, format: date-time}
        runs:
          type: array
          description: The last ten, newest first
          items:
            type: object
            required: [due]
            properties:
              due: {type: string, format: date-time}
              session: {type: string}
              status: {type: string, enum: [running, waiting, done, failed, stopped, skipped, erased]}
              skipped: {type: integer, description: How many ticks in a row were skipped}
              reason: {type: string}
    Status: {type: string, enum: [idle, running, waiting, sleeping, stopped, failed]}
    Accepted:
      type: object
      required: [session_id, after]
      properties:
        session_id: {type: string}
        after: {type: integer, description: The cursor from which to watch}
    Subscription:
      type: object
      required: [name, events, state, pending, delivered, dropped, oldest, drops]
      properties:
        name: {type: string}
        events: {type: array, items: {type: string}}
        queue: {type: string}
        every_row: {type: boolean}
        receiver: {type: string, description: The scheme and host to which notices go}
        changed: {type: string, format: date-time}
        state: {type: string, enum: [ok, failing, paused, disabled]}
        error: {type: string, description: Why the last attempt failed}
        disabled: {type: boolean}
        paused_until: {type: string, format: date-time}
        holder: {type: string, description: The node that is delivering}
        held_until: {type: string, format: date-time}
        pending: {type: integer}
        delivered: {type: integer}
        dropped: {type: integer}
        oldest:
          description: The first ten notices that wait
          type: array
          items:
            type: object
            required: [session_id, seq, name, added]
            properties:
              session_id: {type: string}
              seq: {type: integer}
              name: {type: string}
              added: {type: string, format: date-time}
              rows: {type: integer}
              waits: {type: boolean}
              attempts: {type: integer}
              due_at: {type: string, format: date-time}
              failing_since: {type: string, format: date-time}
        drops:
          description: The last twenty, oldest first
          type: array
          items:
            type: object
            required: [time, count, reason]
            properties:
              time: {type: string, format: date-time}
              count: {type: integer}
              reason: {type: string}
              session_id: {type: string}
              through: {type: integer}
    Session:
      type: object
      required: [id, status, seq, created, updated]
      properties:
        id: {type: string}
        title: {type: string}
        owner: {type: string}
        parent: {type: string}
        status: {$ref: "#/components/schemas/Status"}
        seq: {type: integer}
        created: {type: string, format: date-time}
        updated: {type: string, format: date-time}
    Publication:
      type: object
      description: An event without its header. Its other fields depend on its name
      required: [name]
      additionalProperties: true
      properties:
        name: {type: string, examples: [signal.alarm, status.updated]}
    Events: {type: array, items: {$ref: "#/components/schemas/Event"}}
    WaitingChanges:
      type: array
      description: The changes.proposed event of each set that waits. A row waits while its request_id is among the open requests.
      items: {$ref: "#/components/schemas/ChangesProposedEvent"}
    Requests:
      type: array
      items: {oneOf: [{$ref: "#/components/schemas/ApprovalRequestedEvent"}, {$ref: "#/components/schemas/InputRequestedEvent"}]}
    Upload:
      type: object
      required: [name, data]
      additionalProperties: false
      properties:
        name: {type: string}
        media_type: {type: string}
        data: {type: string, contentEncoding: base64}
    Spending:
      type: object
      allOf: [{$ref: "#/components/schemas/Usage"}]
      required: [requests]
      properties:
        requests: {type: integer, description: The calls of a model}
        stages: {type: object, additionalProperties: {$ref: "#/components/schemas/Usage"}}
    Caller:
      type: object
      required: [id, name]
      properties:
        id: {type: string, description: Owns the caller's sessions}
        name: {type: string}
        roles: {type: array, items: {type: string}}
        claims: {type: object, additionalProperties: true}
        operator: {type: boolean}
    Person: {type: object, properties: {id: {type: string}, name: {type: string}}}
    AnsweredRequest:
      type: object
      required: [session, asker, request]
      properties:
        session: {type: string}
        asker: {$ref: "#/components/schemas/Person"}
        request: {$ref: "#/components/schemas/ApprovalRequestedEvent"}
        row: {$ref: "#/components/schemas/Row"}
        answer:
          type: object
          required: [decision]
          properties:
            request_id: {type: string}
            id: {type: string}
            name: {type: string}
            operator: {type: boolean}
            decision: {type: string, enum: [approve, deny]}
            roles: {type: array, items: {type: string}, description: Those that the request was for}
            reason: {type: string}
            time: {type: string, format: date-time}
        outcome: {type: string, description: Absent until the call has ended, enum: [ok, failed, denied, cancelled, unknown]}
    Tokens:
      type: object
      required: [token, expires_in]
      properties:
        token: {type: string, description: The bearer token for this server}
        expires_in: {type: integer, description: In seconds}
        refresh_token: {type: string}
        id_token: {type: string, description: Tells the provider who is signing out}
    About:
      type: object
      required: [caller, agents, flow, subscriptions, notes, recipes, max_body]
      properties:
        caller: {$ref: "#/components/schemas/Caller"}
        agents:
          type: array
          items:
            type: object
            required: [name, selects_by_model, skills]
            properties:
              name: {type: string}
              description: {type: string}
              model: {type: string}
              selects_by_model: {type: boolean}
              skills:
                type: array
                items: {type: object, required: [name, description], properties: {name: {type: string}, description: {type: string}}}
        flow: {type: boolean}
        subscriptions: {type: boolean}
        notes: {type: boolean}
        recipes: {type: boolean}
        max_body: {type: integer, description: "The largest request, in bytes"}
    Diagram:
      type: object
      required: [states, transitions]
      properties:
        states:
          type: array
          items:
            type: object
            required: [name]
            properties:
              name: {type: string}
              global: {type: boolean}
              returns: {type: boolean}
              defer: {type: array, items: {type: string}}
        transitions: {type: array, items: {$ref: "#/components/schemas/Transition"}}
    Transition:
      type: object
      description: With an empty "from", every state has it. With an empty "to", it returns to where the person was.
      required: [from, to, reason]
      properties: {from: {type: string}, to: {type: string}, reason: {type: string}}
    Figures:
      type: object
      required: [start, requests, done, failed, stopped, waiting, running, runs, median_ms, p95_ms, usage]
      properties:
        start: {type: string, format: date-time}
        requests: {type: integer, description: Those that began in the period. The next five divide them.}
        done: {type: integer}
        failed: {type: integer}
        stopped: {type: integer}
        waiting: {type: integer, description: For a person or a timer}
        running: {type: integer}
        runs: {type: integer, description: The runs that those requests took. Each wait ends one.}
        median_ms: {type: number, description: "Of the done and the failed, without waits for a person or a timer"}
        p95_ms: {type: number}
        usage: {$ref: "#/components/schemas/Usage"}
    # The rest is written by: go test ./event -run Document -update
    Event:
      description: A newer server may send other names too
      oneOf:
        - {$ref: "#/components/schemas/RunStartedEvent"}
        - {$ref: "#/components/schemas/RunEndedEvent"}
        - {$ref: "#/components/schemas/StopRequestedEvent"}
        - {$ref: "#/components/schemas/TextEvent"}
        - {$ref: "#/components/schemas/JSONEvent"}
        - {$ref: "#/components/schemas/FileEvent"}
        - {$ref: "#/components/schemas/ToolsInitializedEvent"}
        - {$ref: "#/components/schemas/ToolSelectedEvent"}
        - {$ref: "#/components/schemas/ToolCancelledEvent"}
        - {$ref: "#/components/schemas/ModelRequestedEvent"}
        - {$ref: "#/components/schemas/ModelRespondedEvent"}
        - {$ref: "#/components/schemas/TextDeltaEvent"}
        - {$ref: "#/components/schemas/ThoughtDeltaEvent"}
        - {$ref: "#/components/schemas/MessageEvent"}
        - {$ref: "#/components/schemas/WithdrawnEvent"}
        - {$ref: "#/components/schemas/CallStartedEvent"}
        - {$ref: "#/components/schemas/CallEndedEvent"}
        - {$ref: "#/components/schemas/CallRejectedEvent"}
        - {$ref: "#/components/schemas/ApprovalRequestedEvent"}
        - {$ref: "#/components/schemas/ApprovalRevokedEvent"}
        - {$ref: "#/components/schemas/InputRequestedEvent"}
        - {$ref: "#/components/schemas/AnsweredEvent"}
        - {$ref: "#/components/schemas/ErrorEvent"}
        - {$ref: "#/components/schemas/StatusEvent"}
        - {$ref: "#/components/schemas/PlanEvent"}
        - {$ref: "#/components/schemas/ArtifactEvent"}
        - {$ref: "#/components/schemas/ComponentEvent"}
        - {$ref: "#/components/schemas/HierarchyEvent"}
        - {$ref: "#/components/schemas/SkillActivatedEvent"}
        - {$ref: "#/components/schemas/StateChangedEvent"}
        - {$ref: "#/components/schemas/CompactedEvent"}
        - {$ref: "#/components/schemas/ChangesProposedEvent"}
        - {$ref: "#/components/schemas/ChangesEndedEvent"}
        - {$ref: "#/components/schemas/CallRequestedEvent"}
        - {$ref: "#/components/schemas/CallPreviewedEvent"}
        - {$ref: "#/components/schemas/CallDelayedEvent"}
        - {$ref: "#/components/schemas/ResultsShownEvent"}
        - {$ref: "#/components/schemas/ForkedEvent"}
        - {$ref: "#/components/schemas/WebhookEvent"}
        - {$ref: "#/components/schemas/SignalEvent"}
    Action:
      type: object
      required: [call_id, tool]
      properties:
        call_id: {type: string}
        tool: {type: string}
        operation: {type: string}
        parent: {type: string}
    AnsweredEvent:
      type: object
      allOf: [{$ref: "#/components/schemas/Header"}]
      required: [name, request_id, decision, by]
      properties:
        name: {type: string, const: request.answered}
        request_id: {type: string}
        call_id: {type: string}
        decision: {type: string, enum: ["approve", "deny"]}
        by: {type: string}
        operator: {type: boolean}
        caller: {type: string}
        reason: {type: string}
        arguments: {}
        value: {}
        files: {type: array, items: {$ref: "#/components/schemas/Attachment"}}
        set_id: {type: string}
        except: {type: array, items: {type: integer}}
        allow_tool: {type: string}
        page: {$ref: "#/components/schemas/Page"}
    ApprovalRequestedEvent:
      type: object
      allOf: [{$ref: "#/components/schemas/Header"}, {$ref: "#/components/schemas/Action"}]
      required: [name, request_id]
      properties:
        name: {type: string, const: approval.requested}
        request_id: {type: string}
        arguments: {}
        preview: {type: string}
        risk: {type: string, enum: ["low", "medium", "high", "critical"]}
        expires_at: {type: string, format: date-time}
        secrets: {type: array, items: {type: string}}
        set_id: {type: string}
        target: {$ref: "#/components/schemas/Target"}
        binding: {type: string}
        offers_always: {type: boolean}
        approvers: {type: array, items: {type: string}}
        cleared: {type: array, items: {type: array, items: {type: string}}}
        reason: {type: string}
        problems: {type: array, items: {$ref: "#/components/schemas/Problem"}}
    ApprovalRevokedEvent:
      type: object
      allOf: [{$ref: "#/components/schemas/Header"}]
      required: [name, tool, by]
      properties:
        name: {type: string, const: approval.revoked}
        tool: {type: string}
        by: {type: string}
    ArtifactEvent:
      type: object
      allOf: [{$ref: "#/components/schemas/Header"}]
      required: [name, file, version]
      properties:
        name: {type: string, const: artifact.created}
        file: {$ref: "#/components/schemas/Attachment"}
        version: {type: integer}
        call_id: {type: string}
    Attachment:
      type: object
      properties:
        name: {type: string}
        media_type: {type: string}
        size: {type: integer}
        data: {type: string, contentEncoding: base64}
        blob: {type: string}
        url: {type: string}
        provider_id: {type: string}
        detail: {type: string}
    Call:
      type: object
      required: [id, ref, tool]
      properties:
        id: {type: string}
        provider_id: {type: string}
        ref: {type: string}
        tool: {type: string}
        arguments: {}
        malformed: {type: string}
    CallDelayedEvent:
      type: object
      allOf: [{$ref: "#/components/schemas/Header"}, {$ref: "#/components/schemas/Action"}]
      required: [name, until, reason]
      properties:
        name: {type: string, const: action.delayed}
        until: {type: string, format: date-time}
        reason: {type: string}
        uncertain: {type: boolean}
        job: {type: string}
    CallEndedEvent:
      type: object
      allOf: [{$ref: "#/components/schemas/Header"}, {$ref: "#/components/schemas/Action"}]
      required: [name, status, duration_ms]
      properties:
        name: {type: string, const: action.completed}
        status: {type: string, enum: ["ok", "failed", "denied", "cancelled", "unknown"]}
        result: {}
        blob: {type: string}
        size: {type: integer}
        error: {type: string}
        shown: {type: string}
        note: {type: string}
        shows_images: {type: boolean}
        http_status: {type: integer}
        http_header: {type: object, additionalProperties: {type: string}}
        undo: {$ref: "#/components/schemas/Inverse"}
        sources: {type: array, items: {type: string}}
        duration_ms: {type: number}
    CallPreviewedEvent:
      type: object
      allOf: [{$ref: "#/components/schemas/Header"}, {$ref: "#/components/schemas/Action"}]
      required: [name]
      properties:
        name: {type: string, const: action.previewed}
        arguments: {}
        error: {type: string}
    CallRejectedEvent:
      type: object
      allOf: [{$ref: "#/components/schemas/Header"}, {$ref: "#/components/schemas/Action"}]
      required: [name, reason]
      properties:
        name: {type: string, const: action.rejected}
        arguments: {}
        reason: {type: string}
        problems: {type: array, items: {$ref: "#/components/schemas/Problem"}}
    CallRequestedEvent:
      type: object
      allOf: [{$ref: "#/components/schemas/Header"}, {$ref: "#/components/schemas/Action"}]
      required: [name]
      properties:
        name: {type: string, const: call.requested}
        arguments: {}
        by: {type: string}
        files: {type: array, items: {$ref: "#/components/schemas/Attachment"}}
        query: {type: object, additionalProperties: {type: array, items: {type: string}}}
        rehearsal: {type: boolean}
        number: {type: integer}
        uses: {type: array, items: {$ref: "#/components/schemas/Use"}}
        warning: {type: string}
        undoes: {$ref: "#/components/schemas/Undone"}
    CallStartedEvent:
      type: object
      allOf: [{$ref: "#/components/schemas/Header"}, {$ref: "#/components/schemas/Action"}]
      required: [name]
      properties:
        name: {type: string, const: action.started}
        arguments: {}
        undo: {$ref: "#/components/schemas/Inverse"}
    Changed:
      type: object
      required: [summary, count]
      properties:
        summary: {type: string}
        subjects: {type: array, items: {type: string}}
        count: {type: integer}
        unknown: {type: boolean}
    ChangesEndedEvent:
      type: object
      allOf: [{$ref: "#/components/schemas/Header"}]
      required: [name, set_id]
      properties:
        name: {type: string, const: changes.ended}
        set_id: {type: string}
        done: {type: array, items: {type: integer}}
        failed: {type: array, items: {type: integer}}
        unknown: {type: array, items: {type: integer}}
        denied: {type: array, items: {type: integer}}
        not_tried: {type: array, items: {type: integer}}
        undoable: {type: integer}
    ChangesProposedEvent:
      type: object
      allOf: [{$ref: "#/components/schemas/Header"}]
      required: [name, set_id, rows]
      properties:
        name: {type: string, const: changes.proposed}
        set_id: {type: string}
        rows: {type: array, items: {$ref: "#/components/schemas/Row"}}
        approvers: {type: array, items: {type: string}}
        agent: {type: string}
        parent: {type: string}
        continues: {type: string}
        reason: {type: string}
        undoes: {type: string}
        skipped: {type: array, items: {$ref: "#/components/schemas/Skipped"}}
        schemas: {type: object, additionalProperties: {}}
        expires_at: {type: string, format: date-time}
    CompactedEvent:
      type: object
      allOf: [{$ref: "#/components/schemas/Header"}]
      required: [name, summary, keep, before, after]
      properties:
        name: {type: string, const: history.compacted}
        summary: {type: string}
        keep: {type: integer}
        before: {type: integer}
        after: {type: integer}
        state: {}
    ComponentEvent:
      type: object
      allOf: [{$ref: "#/components/schemas/Header"}]
      required: [name, component]
      properties:
        name: {type: string, const: ui.component}
        id: {type: string}
        component: {type: string}
        props: {}
        call_id: {type: string}
    Delta:
      type: object
      required: [message_id, offset, text]
      properties:
        message_id: {type: string}
        offset: {type: integer}
        text: {type: string}
        final: {type: boolean}
        describes: {type: array, items: {type: string}}
    ErrorEvent:
      type: object
      allOf: [{$ref: "#/components/schemas/Header"}]
      required: [name, message, recoverable]
      properties:
        name: {type: string, const: error.occurred}
        message: {type: string}
        recoverable: {type: boolean}
        code: {type: string}
        note: {type: string}
    FieldChange:
      type: object
      required: [name]
      properties:
        name: {type: string}
        title: {type: string}
        old: {}
        new: {}
        old_label: {type: string}
        new_label: {type: string}
        unknown: {type: boolean}
        diff: {type: string}
    FileEvent:
      type: object
      allOf: [{$ref: "#/components/schemas/Header"}, {$ref: "#/components/schemas/Origin"}]
      required: [name, file]
      properties:
        name: {type: string, const: message.file}
        file: {$ref: "#/components/schemas/Attachment"}
    ForkedEvent:
      type: object
      allOf: [{$ref: "#/components/schemas/Header"}]
      required: [name, from, at]
      properties:
        name: {type: string, const: session.forked}
        from: {type: string}
        at: {type: integer}
        later: {$ref: "#/components/schemas/Receipt"}
        model: {type: string}
    Header:
      type: object
      required: [session_id, run_id, time]
      properties:
        session_id: {type: string}
        seq: {type: integer}
        run_id: {type: string}
        time: {type: string, format: date-time}
        path: {type: string}
    HierarchyEvent:
      type: object
      allOf: [{$ref: "#/components/schemas/Header"}]
      required: [name, phase, agent]
      properties:
        name: {type: string, const: agent.hierarchy}
        phase: {type: string, enum: ["began", "waiting", "resumed", "ended", "handover"]}
        agent: {type: string}
        child: {type: string}
        call_id: {type: string}
        task: {type: string}
        after: {type: integer}
        status: {type: string, enum: ["done", "waiting", "stopped", "failed"]}
        answer: {type: string}
        requests: {type: array, items: {type: string}}
        expires_at: {type: string, format: date-time}
        mandate: {$ref: "#/components/schemas/Mandate"}
        sources: {type: array, items: {type: string}}
        usage: {$ref: "#/components/schemas/Usage"}
        receipt: {$ref: "#/components/schemas/Receipt"}
    InputRequestedEvent:
      type: object
      allOf: [{$ref: "#/components/schemas/Header"}, {$ref: "#/components/schemas/Action"}]
      required: [name, request_id, kind, message]
      properties:
        name: {type: string, const: input.requested}
        request_id: {type: string}
        kind: {type: string, enum: ["fields", "question", "outcome", "sign_in"]}
        message: {type: string}
        url: {type: string}
        schema: {}
        arguments: {}
        for_page: {type: boolean}
        state: {type: string}
    Intent:
      type: object
      required: [name, score]
      properties:
        name: {type: string}
        score: {type: number}
        example: {type: string}
        parameters: {type: object, additionalProperties: {type: string}}
        state: {type: string}
    Inverse:
      type: object
      required: [tool]
      properties:
        tool: {type: string}
        arguments: {}
        expect: {type: object, additionalProperties: {type: string}}
    JSONEvent:
      type: object
      allOf: [{$ref: "#/components/schemas/Header"}, {$ref: "#/components/schemas/Origin"}]
      required: [name]
      properties:
        name: {type: string, const: message.json}
        value: {}
        intent: {$ref: "#/components/schemas/Intent"}
    Mandate:
      type: object
      required: [above, depth, tokens]
      properties:
        above: {type: array, items: {type: string}}
        depth: {type: integer}
        tokens: {type: integer}
        cost: {type: number}
        narrowed: {type: array, items: {type: array, items: {type: string}}}
        allowed: {type: array, items: {type: string}}
    MessageEvent:
      type: object
      allOf: [{$ref: "#/components/schemas/Header"}]
      required: [name, message_id, text]
      properties:
        name: {type: string, const: llm.message}
        message_id: {type: string}
        stage: {type: string, enum: ["select", "cancel", "call", "check", "describe", "compact", "delegate", "flow"]}
        text: {type: string}
        thought: {type: string}
        calls: {type: array, items: {$ref: "#/components/schemas/Call"}}
        describes: {type: array, items: {type: string}}
        sources: {type: array, items: {type: string}}
        opaque: {$ref: "#/components/schemas/Opaque"}
        stopped: {type: boolean}
    ModelRequestedEvent:
      type: object
      allOf: [{$ref: "#/components/schemas/Header"}]
      required: [name, stage, digest, messages, tools, bytes]
      properties:
        name: {type: string, const: llm.requested}
        stage: {type: string, enum: ["select", "cancel", "call", "check", "describe", "compact", "delegate", "flow"]}
        model: {type: string}
        body: {type: string}
        digest: {type: string}
        messages: {type: integer}
        tools: {type: integer}
        bytes: {type: integer}
        through: {type: integer}
        prefix: {type: string}
        reset: {type: string}
    ModelRespondedEvent:
      type: object
      allOf: [{$ref: "#/components/schemas/Header"}]
      required: [name, stage, usage, finish, duration_ms]
      properties:
        name: {type: string, const: llm.responded}
        stage: {type: string, enum: ["select", "cancel", "call", "check", "describe", "compact", "delegate", "flow"]}
        model: {type: string}
        usage: {$ref: "#/components/schemas/Usage"}
        finish: {type: string}
        duration_ms: {type: number}
    Opaque:
      type: object
      required: [provider, data]
      properties:
        provider: {type: string}
        data: {}
        lasting: {type: boolean}
    Origin:
      type: object
      required: [human]
      properties:
        id: {type: string}
        human: {type: boolean}
        sender: {type: string}
        request: {type: string}
        page: {$ref: "#/components/schemas/Page"}
    Page:
      type: object
      properties:
        context: {type: array, items: {$ref: "#/components/schemas/PageContext"}}
        state: {}
        tools: {type: array, items: {$ref: "#/components/schemas/PageTool"}}
    PageContext:
      type: object
      required: [description, value]
      properties:
        description: {type: string}
        value: {type: string}
    PageTool:
      type: object
      required: [name]
      properties:
        name: {type: string}
        description: {type: string}
        parameters: {}
    PlanEvent:
      type: object
      allOf: [{$ref: "#/components/schemas/Header"}]
      required: [name]
      properties:
        name: {type: string, const: bdi.updated}
        beliefs: {type: array, items: {type: string}}
        desires: {type: array, items: {type: string}}
        intentions: {type: array, items: {type: string}}
    Problem:
      type: object
      required: [path, message]
      properties:
        path: {type: string}
        message: {type: string}
    Receipt:
      type: object
      required: [text]
      properties:
        text: {type: string}
        changes: {type: array, items: {$ref: "#/components/schemas/Changed"}}
        failed: {type: integer}
        not_sent: {type: integer}
    ResultsShownEvent:
      type: object
      allOf: [{$ref: "#/components/schemas/Header"}]
      required: [name, texts]
      properties:
        name: {type: string, const: results.shown}
        texts: {type: object, additionalProperties: {type: string}}
    Row:
      type: object
      allOf: [{$ref: "#/components/schemas/Action"}]
      required: [number, summary]
      properties:
        number: {type: integer}
        request_id: {type: string}
        arguments: {}
        target: {$ref: "#/components/schemas/Target"}
        allowed_by: {type: string}
        approvers: {type: array, items: {type: string}}
        summary: {type: string}
        subject: {type: string}
        place: {type: string}
        fields: {type: array, items: {$ref: "#/components/schemas/FieldChange"}}
        undoable: {type: boolean}
        no_undo: {type: string}
        reason: {type: string}
        held: {type: boolean}
        thing: {type: string}
        before: {type: object, additionalProperties: {type: string}}
        after: {type: object, additionalProperties: {type: string}}
    RunEndedEvent:
      type: object
      allOf: [{$ref: "#/components/schemas/Header"}]
      required: [name, status, usage]
      properties:
        name: {type: string, const: agent.stopped}
        status: {type: string, enum: ["done", "waiting", "stopped", "failed"]}
        waiting_for: {type: string, enum: ["person", "timer", "child"]}
        error: {type: string}
        output: {}
        wake_at: {type: string, format: date-time}
        since: {type: string, format: date-time}
        through: {type: integer}
        receipt: {$ref: "#/components/schemas/Receipt"}
        usage: {$ref: "#/components/schemas/Usage"}
        stages: {type: object, additionalProperties: {$ref: "#/components/schemas/Usage"}}
    RunStartedEvent:
      type: object
      allOf: [{$ref: "#/components/schemas/Header"}]
      required: [name]
      properties:
        name: {type: string, const: agent.started}
    SignalEvent:
      type: object
      allOf: [{$ref: "#/components/schemas/Header"}]
      required: [name, topic]
      properties:
        name: {type: string, pattern: "^(signal)[.]"}
        topic: {type: string}
        data: {}
    SkillActivatedEvent:
      type: object
      allOf: [{$ref: "#/components/schemas/Header"}]
      required: [name, skill, by]
      properties:
        name: {type: string, const: skill.activation.event}
        skill: {type: string}
        by: {type: string}
        allowed_tools: {type: array, items: {type: string}}
        instructions: {type: string}
    Skipped:
      type: object
      required: [summary, reason]
      properties:
        summary: {type: string}
        subject: {type: string}
        reason: {type: string}
    StateChangedEvent:
      type: object
      allOf: [{$ref: "#/components/schemas/Header"}]
      required: [name, from, to]
      properties:
        name: {type: string, const: state.changed}
        from: {type: string}
        to: {type: string}
        reason: {type: string}
        cause: {type: integer}
        intent: {$ref: "#/components/schemas/Intent"}
        missed: {type: boolean}
        variables: {type: object, additionalProperties: {}}
        position: {}
    StatusEvent:
      type: object
      allOf: [{$ref: "#/components/schemas/Header"}]
      required: [name, text]
      properties:
        name: {type: string, const: status.updated}
        text: {type: string}
        call_id: {type: string}
        progress: {type: number}
        total: {type: number}
        note: {type: boolean}
        from: {type: string}
    StopRequestedEvent:
      type: object
      allOf: [{$ref: "#/components/schemas/Header"}]
      required: [name]
      properties:
        name: {type: string, const: stop.requested}
        by: {type: string}
    Target:
      type: object
      properties:
        name: {type: string}
        address: {type: string}
        identity: {type: string}
    TextDeltaEvent:
      type: object
      allOf: [{$ref: "#/components/schemas/Header"}, {$ref: "#/components/schemas/Delta"}]
      required: [name]
      properties:
        name: {type: string, const: llm.response}
    TextEvent:
      type: object
      allOf: [{$ref: "#/components/schemas/Header"}, {$ref: "#/components/schemas/Origin"}]
      required: [name, text]
      properties:
        name: {type: string, const: message.text}
        text: {type: string}
        intent: {$ref: "#/components/schemas/Intent"}
        schema: {}
    ThoughtDeltaEvent:
      type: object
      allOf: [{$ref: "#/components/schemas/Header"}, {$ref: "#/components/schemas/Delta"}]
      required: [name]
      properties:
        name: {type: string, const: llm.thought}
    ToolCancelledEvent:
      type: object
      allOf: [{$ref: "#/components/schemas/Header"}]
      required: [name, tool, reason]
      properties:
        name: {type: string, const: tools.cancelled}
        tool: {type: string}
        reason: {type: string}
    ToolSelectedEvent:
      type: object
      allOf: [{$ref: "#/components/schemas/Header"}]
      required: [name, tool, reason]
      properties:
        name: {type: string, const: tools.selected}
        tool: {type: string}
        operation: {type: string}
        reason: {type: string}
        score: {type: number}
        digest: {type: string}
    ToolsInitializedEvent:
      type: object
      allOf: [{$ref: "#/components/schemas/Header"}]
      required: [name, catalogue, whole]
      properties:
        name: {type: string, const: tools.initialized}
        catalogue: {type: integer}
        whole: {type: boolean}
        builtins: {type: array, items: {type: string}}
    Undone:
      type: object
      required: [set_id, call_id, summary]
      properties:
        set_id: {type: string}
        call_id: {type: string}
        agent: {type: string}
        address: {type: string}
        summary: {type: string}
        subject: {type: string}
        expect: {type: object, additionalProperties: {type: string}}
    Usage:
      type: object
      required: [input, output]
      properties:
        input: {type: integer}
        cached: {type: integer}
        cache_write: {type: integer}
        output: {type: integer}
        reasoning: {type: integer}
        cost: {type: number}
    Use:
      type: object
      required: [pointer, call_id, path]
      properties:
        pointer: {type: string}
        call_id: {type: string}
        path: {type: string}
    WebhookEvent:
      type: object
      allOf: [{$ref: "#/components/schemas/Header"}]
      required: [name, platform, category, action]
      properties:
        name: {type: string, pattern: "^(github|gitlab)[.]"}
        platform: {type: string}
        category: {type: string}
        action: {type: string}
        delivery: {type: string}
        payload: {}
        quiet: {type: boolean}
    WithdrawnEvent:
      type: object
      allOf: [{$ref: "#/components/schemas/Header"}]
      required: [name, message_id, reason]
      properties:
        name: {type: string, const: llm.withdrawn}
        message_id: {type: string}
        reason: {type: string}
