// Package errand lets a person get work done on any API by asking for it, and
// shows every step as a typed event.
//
// A [Runtime] owns sessions and runs one [Handler] on them, usually an [Agent].
// Start with [New] and [Session.Run].
//
// # Glossary
//
//   - A session is one conversation, kept as an append-only log of events. History,
//     approvals and usage are all read from the log, so a session can rest for days
//     and go on in another process.
//   - A seq is an event's place in that log: 1, 2, 3…
//   - A run is one stretch of work on a session. It begins when input or an answer
//     arrives, and ends when the work is done or has to wait.
//   - A lease is the right to run a session. One process holds it at a time.
//   - A turn is what a handler is given for one run: the log, and the means to add to it.
//   - A rest is how a run ends: done, or waiting for a person, a timer or a sub-agent.
//     A resting session has no goroutine and no memory.
//   - A step is one request to the model, with the calls in its reply.
//   - A fold is a value that is computed by reading the log from start to end.
//   - The base is the seq after which a run starts to read. Older events are summed
//     up by later ones.
//   - The catalogue is all of an agent's tools. The model is offered only a few.
package errand
