// Package scheduler is the service's one state machine: jobs, requests, and the records of both.
//
// It has no clock, goroutine or I/O. [Scheduler.Apply] takes the time and a command, and returns the
// events that followed and the changes to store. The server, the Flux bridge, recovery and the
// simulator all drive it. A Scheduler is not safe for concurrent use, but all that it returns is
// read-only and is.
//
// # The way of a request
//
//  1. [Submit] (submit.go) and [Match] (match.go) pass the one admission step (admission.go), where
//     named queues and limits apply.
//  2. A ticket for jobspecs waits in package queue, and one for profiles in package fleet.
//  3. The queue starts it on package machine, which is the traverser with bulks and quotas. The
//     scheduler then makes its jobs (jobs.go), and grants its requests (requests.go).
//  4. Whatever has changed is in the journal (journal.go). At the end of the command it becomes records
//     to store (records.go), and a new [View] (view.go). restore.go reads the records back.
//
// # Glossary
//
//	job          what holds resources, now or from a set time
//	request      a caller's wish for a slot or a bulk, under an id of the caller's
//	ask          the body of a request
//	ticket       what waits and is granted; the requests of a sharing group share one
//	bulk         several slots that are granted together or not at all; each is a member
//	need         the jobspecs of a ticket, as the machine places them
//	line         the tickets of one named queue, in order
//	reservation  resources that are kept from a later time on, for a job or for a ticket that waits
//	earmark      a reservation for a ticket whose start nobody can tell
//	backfill     a start ahead of one's turn, which delays no reservation
//	claim        workers that are left to empty for a request for profiles that has waited long
//	booking      the request by which a worker holds a part of the machine
//	forecast     the queue played forward, which gives the estimates
//	bounded      sure to end, though perhaps nobody knows when
//	batch clock  a timeout that runs only while a request could not be granted even if all bounded jobs ended
package scheduler
