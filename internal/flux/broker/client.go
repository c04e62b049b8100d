package broker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"
)

const (
	greetingTimeout = 10 * time.Second
	// maxBatch bounds how many messages are taken in before their answers go out.
	maxBatch = 1024
)

// Handler is given the responses to a call. Its error ends the dispatch.
type Handler func(*Message) error

// Client is a connection to a broker. One goroutine uses it, and all handlers run in that one, in
// the order in which their messages arrived. What is sent waits in a buffer until Flush.
type Client struct {
	conn    net.Conn
	inbox   chan []*Message
	closed  chan struct{}
	readErr error // is set before inbox is closed

	out      []byte
	writeErr error
	lastTag  uint32
	handlers map[uint32]Handler
	requests []*Message
}

// SocketPath returns the path in a URI of the form local://PATH.
func SocketPath(uri string) (string, error) {
	path, ok := strings.CutPrefix(uri, "local://")
	if !ok || path == "" {
		return "", fmt.Errorf("the Flux URI is %q; give the local://PATH that `flux getattr local-uri` prints on rank 0", uri)
	}
	return path, nil
}

// Dial connects to the broker at a URI. See [NewDecoder] for the limit.
func Dial(ctx context.Context, uri string, limit int64) (*Client, error) {
	path, err := SocketPath(uri)
	if err != nil {
		return nil, err
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", path)
	if err != nil {
		return nil, err
	}
	if err := readGreeting(ctx, conn); err != nil {
		conn.Close()
		return nil, err
	}
	c := &Client{conn: conn, inbox: make(chan []*Message, 4), closed: make(chan struct{}), handlers: map[uint32]Handler{}}
	go c.read(NewDecoder(conn, limit))
	return c, nil
}

// readGreeting reads the one byte by which the broker lets a client in.
func readGreeting(ctx context.Context, conn net.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, greetingTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	var verdict [1]byte
	if _, err := io.ReadFull(conn, verdict[:]); err != nil {
		return fmt.Errorf("the socket gave no greeting of a Flux broker: %w", errors.Join(ctx.Err(), err))
	}
	if verdict[0] != 0 {
		return fmt.Errorf("the broker refuses this user (%w); run slotwise as the instance's owner", Errno(verdict[0]))
	}
	return nil
}

func (c *Client) read(d *Decoder) {
	defer close(c.inbox)
	for c.readErr == nil {
		var batch []*Message
		for len(batch) == 0 || d.More() && len(batch) < maxBatch {
			m, err := d.Next()
			if err != nil {
				c.readErr = err
				break
			}
			batch = append(batch, m)
		}
		select {
		case c.inbox <- batch:
		case <-c.closed:
			c.readErr = net.ErrClosed
		}
	}
}

// Interrupt gives Flush one more second, so that a broker that reads nothing cannot hold up a stop.
// Any goroutine may call it.
func (c *Client) Interrupt() { _ = c.conn.SetWriteDeadline(time.Now().Add(time.Second)) }

// Close hangs up, which makes the broker drop this client's services.
func (c *Client) Close() {
	close(c.closed)
	c.conn.Close()
	for range c.inbox {
	}
}

// Inbox delivers what has arrived, for Dispatch. It is closed when the connection ends.
func (c *Client) Inbox() <-chan []*Message { return c.inbox }

// Dispatch takes what a receive from Inbox gave. It passes responses to their handlers and requests
// to serve. With a nil serve, the requests are kept for [Client.Requests].
func (c *Client) Dispatch(batch []*Message, open bool, serve Handler) error {
	if !open && errors.Is(c.readErr, io.EOF) {
		return errors.New("the broker has closed the connection")
	} else if !open {
		return fmt.Errorf("reading from the broker: %w", c.readErr)
	}
	// After a failure the requests are still kept, as their senders wait for an answer.
	var failure error
	for _, m := range batch {
		switch {
		case m.Type == Request && (serve == nil || failure != nil):
			c.requests = append(c.requests, m)
		case m.Type == Request:
			failure = serve(m)
		case m.Type == Response && failure == nil:
			failure = c.handle(m)
		}
	}
	return failure
}

func (c *Client) handle(response *Message) error {
	handler := c.handlers[response.Tag]
	if handler == nil {
		return nil
	}
	if response.Errno != 0 || response.Flags&Streaming == 0 {
		delete(c.handlers, response.Tag)
	}
	return handler(response)
}

// Requests returns the requests that have been kept, and forgets them.
func (c *Client) Requests() []*Message {
	kept := c.requests
	c.requests = nil
	return kept
}

// DropRequests forgets those of the kept requests for which drop reports true.
func (c *Client) DropRequests(drop func(*Message) bool) {
	c.requests = slices.DeleteFunc(c.requests, drop)
}

// Wait dispatches responses until done reports true.
func (c *Client) Wait(ctx context.Context, done func() bool) error {
	for !done() {
		if err := c.Flush(); err != nil {
			return err
		}
		select {
		case batch, open := <-c.inbox:
			if err := c.Dispatch(batch, open, nil); err != nil {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// Do makes a call, waits for its response, and decodes that into result.
func (c *Client) Do(ctx context.Context, topic string, body, result any) error {
	var response *Message
	c.Call(topic, 0, body, func(m *Message) error {
		response = m
		return nil
	})
	if err := c.Wait(ctx, func() bool { return response != nil }); err != nil {
		return err
	}
	return response.Decode(result)
}

// Call sends a request. The handler gets its response, or with Streaming each of them, up to the
// error that ends the stream.
func (c *Client) Call(topic string, flags Flags, body any, handler Handler) {
	c.lastTag++
	for c.lastTag == 0 || c.handlers[c.lastTag] != nil {
		c.lastTag++
	}
	c.handlers[c.lastTag] = handler
	c.send(&Message{Type: Request, Flags: flags, UserID: Unset, Node: Unset, Tag: c.lastTag, Topic: topic}, body)
}

// Respond answers a request, unless that wants no answer. A nil body is no payload.
func (c *Client) Respond(request *Message, body any) {
	if request.Flags&NoResponse == 0 {
		c.send(request.Reply(), body)
	}
}

// Refuse answers a request with an error, unless that wants no answer.
func (c *Client) Refuse(request *Message, errno Errno, why string) {
	if request.Flags&NoResponse == 0 {
		response := request.Reply()
		response.Errno = errno
		response.Payload = []byte(why)
		c.send(response, nil)
	}
}

func (c *Client) send(m *Message, body any) {
	if err := m.Encode(body); err != nil {
		c.writeErr = fmt.Errorf("encoding %s: %w", m.Topic, err)
		return
	}
	c.out = m.Append(c.out)
}

// Flush writes all that has been sent. Its error is final.
func (c *Client) Flush() error {
	const worthKeeping = 1 << 20
	if c.writeErr == nil && len(c.out) > 0 {
		if _, err := c.conn.Write(c.out); err != nil {
			c.writeErr = fmt.Errorf("writing to the broker: %w", err)
		}
	}
	c.out = c.out[:0]
	if cap(c.out) > worthKeeping {
		c.out = nil
	}
	return c.writeErr
}
