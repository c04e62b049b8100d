package server

import (
	"crypto/sha256"
	"fmt"
	"regexp"

	"github.com/slotwise/slotwise/internal/format/document"
	"github.com/slotwise/slotwise/internal/httpapi/api"
	"github.com/slotwise/slotwise/internal/scheduler"
)

// bodySums are the hashes by which a repeated call is known. The canonical one ignores the layout
// of JSON, and is the one that we store. An older store holds that of the bytes as they were sent.
type bodySums struct{ canonical, sent [sha256.Size]byte }

func sumsOf(body []byte) bodySums {
	return bodySums{sha256.Sum256(document.Canonical(body)), sha256.Sum256(body)}
}

// A string of RFC 8941, as which the header's draft writes a key.
var (
	quotedKey = regexp.MustCompile(`^"((?:[^"\\]|\\["\\])+)"$`)
	keyEscape = regexp.MustCompile(`\\(.)`)
)

// withKey makes a match safe to repeat, if its Idempotency-Key header is not empty.
func withKey(m scheduler.Match, op, header string, ask *parsedAsk) scheduler.Match {
	if header == "" {
		return m
	}
	m.Key = header
	if quoted := quotedKey.FindStringSubmatch(header); quoted != nil {
		m.Key = keyEscape.ReplaceAllString(quoted[1], "$1")
	}
	digest := func(sum [sha256.Size]byte) string { return fmt.Sprintf("%s %d %x", op, m.At, sum) }
	sums := ask.sums()
	m.Digest = digest(sums.canonical)
	m.SentKey, m.SentDigest = header, digest(sums.sent)
	return m
}

// startOnce starts a dataflow, or finds the one that the same plan and options started under its id.
func (c *call) startOnce(start scheduler.StartDataflow, plan bodySums, options string) (scheduler.Outcome, error) {
	start.Digest = fmt.Sprintf("%x %s", plan.canonical, options)
	out, err := c.do(start)
	if err == nil || problemOf(err).Code != api.CodeDuplicateID || plan.sent == plan.canonical {
		return out, err
	}
	start.Digest = fmt.Sprintf("%x %s", plan.sent, options)
	return c.do(start)
}
