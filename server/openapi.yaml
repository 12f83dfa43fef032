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
                  - properties:
                      pending: {$ref: "#/components/schemas/Events"}
                      changes: {$ref: "#/components/schemas/WaitingChanges"}
                      usage: {$ref: "#/components/schemas/Usage"}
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
                files: {type: array, maxItems: 100, items: {$ref: "#/components/schemas/Upload"}}
                id: {type: string, description: Makes sending the message twice count once. Another message under it gets 409.}
                schema: {type: object, description: A JSON Schema that the answer to the text must fit}
      responses: &started
        "200": {$ref: "#/components/responses/Outcome"}
        "202": {$ref: "#/components/responses/Receipt"}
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
                id: {type: string, description: Makes sending the message twice count once. Another message under it gets 409.}
      responses: *started
  /v1/sessions/{id}/answers:
    parameters: [{$ref: "#/components/parameters/Session"}, {$ref: "#/components/parameters/Wait"}]
    post:
      operationId: answerRequest
      summary: Approve or deny a change set or a call, or supply requested input
      description: Only the first answer to a request counts. Any other gets 409, as does an answer to a set that has changed.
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
                properties:
                  changes:
                    type: array
                    items:
                      type: object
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
                properties:
                  allowed:
                    type: array
                    items:
                      type: object
                      properties:
                        tool: {type: string, description: A sub-agent's is named "agent/tool"}
                        operation: {type: string}
                        target: {type: object, properties: {name: {type: string}, address: {type: string}, identity: {type: string}}}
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
        "202": {$ref: "#/components/responses/Receipt"}
        default: {$ref: "#/components/responses/Problem"}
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
                properties:
                  events: {$ref: "#/components/schemas/Events"}
                  after: {type: integer, description: The cursor of the next page}
                  more: {type: boolean}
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
                properties:
                  artifacts:
                    type: array
                    items:
                      type: object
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
        "202": {description: It is stored}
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
      parameters: [{$ref: "#/components/parameters/Limit"}]
      responses:
        "200":
          description: By session, newest first
          content:
            application/json:
              schema:
                type: object
                properties:
                  waiting:
                    type: array
                    items:
                      type: object
                      properties:
                        session: {$ref: "#/components/schemas/Session"}
                        requests: {$ref: "#/components/schemas/Events"}
                        changes: {$ref: "#/components/schemas/WaitingChanges"}
                  more: {type: boolean, description: Older sessions may wait too}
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
      summary: Count runs, failures, latency, tokens, cost and the most-used tools
      parameters:
        - {name: hours, in: query, schema: {type: integer, default: 24, maximum: 720}}
      responses:
        "200":
          description: Figures for the 1,000 sessions most recently updated
          content:
            application/json:
              schema:
                type: object
                properties:
                  sessions: {type: integer}
                  partial: {type: boolean, description: Older sessions may have been left out}
                  total: {$ref: "#/components/schemas/Figures"}
                  periods: {type: array, items: {$ref: "#/components/schemas/Figures"}}
                  tools:
                    type: array
                    items:
                      type: object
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
                properties:
                  can_save: {type: boolean, description: The caller may write into the folder}
                  recipes:
                    type: array
                    items:
                      type: object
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
              schema: {type: object, properties: {name: {type: string}, file: {type: string}}}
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
      responses:
        "200":
          description: The ranking and the offer
          content:
            application/json:
              schema:
                type: object
                properties:
                  matches:
                    type: array
                    items:
                      type: object
                      properties:
                        name: {type: string}
                        operation: {type: string}
                        description: {type: string}
                        score: {type: number}
                        reason: {type: string}
                        weak: {type: boolean}
                        offered: {type: boolean}
                        risk: {type: string}
                        permission: {type: string}
                  offered:
                    type: array
                    items:
                      type: object
                      properties:
                        name: {type: string}
                        description: {type: string}
                        parameters: {type: object}
                  tokens: {type: integer, description: An estimate of the offer's size}
        default: {$ref: "#/components/responses/Problem"}
  /v1/flow:
    get:
      operationId: getFlow
      summary: Get the diagram of the flow, if the server runs one
      responses:
        "200": {description: The graph, content: {application/json: {schema: {type: object}}}}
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
                properties:
                  sessions: {type: integer}
                  partial: {type: boolean, description: Older sessions were left out}
                  present: {type: object, additionalProperties: {type: integer}, description: The sessions that are in each state}
                  missed: {type: object, additionalProperties: {type: integer}, description: The messages that had none of each state's intents}
                  transitions:
                    type: array
                    items: {type: object, properties: {from: {type: string}, to: {type: string}, reason: {type: string}, count: {type: integer}}}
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
        "200": {description: The description, content: {application/json: {schema: {type: object}}}}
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
      responses:
        "200": {description: AG-UI events, content: {text/event-stream: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Problem"}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
    Session: {name: id, in: path, required: true, description: The session's id, schema: {type: string, maxLength: 256}}
    Wait: {name: wait, in: query, description: "Reply when the work ends, with the agent's answer", schema: {type: boolean}}
    After: {name: after, in: query, description: Begin after this seq, schema: {type: integer, minimum: 0}}
    Names: {name: names, in: query, description: 'Names or patterns, as in "llm.message,action.*"', schema: {type: string}}
    Limit: {name: limit, in: query, schema: {type: integer, default: 100, maximum: 1000}}
  requestBodies:
    Event:
      required: true
      content: {application/json: {schema: {$ref: "#/components/schemas/Event"}}}
  responses:
    Receipt:
      description: It is stored, and the work goes on
      content: {application/json: {schema: {$ref: "#/components/schemas/Receipt"}}}
    Outcome:
      description: The work has ended, needs a person, or rests until over two minutes after the request
      content:
        application/json:
          schema:
            allOf:
              - $ref: "#/components/schemas/Receipt"
              - properties:
                  status: {type: string, enum: [done, waiting, stopped, failed]}
                  waiting_for: {type: string, examples: [person, timer]}
                  wake_at: {type: string, format: date-time, description: When the session goes on by itself}
                  text: {type: string, description: "The agent's last words, or what came of an undo"}
                  output: {description: The answer to a message with a schema}
                  error: {type: string}
                  ended: {$ref: "#/components/schemas/Events", description: The changes.ended event of each set that ended meanwhile}
                  pending: {$ref: "#/components/schemas/Events"}
                  changes: {$ref: "#/components/schemas/WaitingChanges"}
    Problem:
      description: The cause of a refusal or a failure
      content:
        application/json:
          schema: {type: object, required: [error], properties: {error: {type: string}}}
  schemas:
    Schedule:
      type: object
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
            properties:
              due: {type: string, format: date-time}
              session: {type: string}
              status: {enum: [running, waiting, done, failed, stopped, skipped, erased]}
              skipped: {type: integer, description: How many ticks in a row were skipped}
              reason: {type: string}
    Status: {type: string, enum: [idle, running, waiting, sleeping, stopped, failed]}
    Receipt:
      type: object
      properties:
        session_id: {type: string}
        after: {type: integer, description: The cursor from which to watch}
    Subscription:
      type: object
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
            properties:
              time: {type: string, format: date-time}
              count: {type: integer}
              reason: {type: string}
              session_id: {type: string}
              through: {type: integer}
    Session:
      type: object
      properties:
        id: {type: string}
        title: {type: string}
        owner: {type: string}
        parent: {type: string}
        status: {$ref: "#/components/schemas/Status"}
        seq: {type: integer}
        created: {type: string, format: date-time}
        updated: {type: string, format: date-time}
    Event:
      type: object
      description: Its other fields depend on its name
      required: [name]
      additionalProperties: true
      properties:
        name: {type: string, examples: [signal.alarm, status.updated]}
        session_id: {type: string, readOnly: true}
        seq: {type: integer, readOnly: true}
        run_id: {type: string, readOnly: true}
        time: {type: string, format: date-time, readOnly: true}
        path: {type: string, readOnly: true, description: The sub-agent that it comes from}
    Events: {type: array, items: {$ref: "#/components/schemas/Event"}}
    WaitingChanges:
      type: array
      description: The changes.proposed event of each set that waits. A row waits while its request_id is among the open requests.
      items: {$ref: "#/components/schemas/Event"}
    Upload:
      type: object
      required: [name, data]
      additionalProperties: false
      properties:
        name: {type: string}
        media_type: {type: string}
        data: {type: string, contentEncoding: base64}
    Usage:
      type: object
      properties:
        input: {type: integer}
        cached: {type: integer}
        cache_write: {type: integer}
        output: {type: integer}
        reasoning: {type: integer}
        cost: {type: number}
    Figures:
      type: object
      properties:
        start: {type: string, format: date-time}
        runs: {type: integer}
        failed: {type: integer}
        median_ms: {type: number}
        p95_ms: {type: number}
        usage: {$ref: "#/components/schemas/Usage"}
