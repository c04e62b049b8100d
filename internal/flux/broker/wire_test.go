package broker

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
)

// recorded is frames as a broker of flux-core 0.88 sent them, less the magic number.
var recorded = []struct {
	frame string
	want  Message
}{
	{"000000380008617474722e676574187b2276616c7565223a2230222c22666c616773223a317d00148e01020b00000000000000050000000000000007",
		Message{Type: Response, Roles: 5, Tag: 7, Topic: "attr.get", Payload: []byte(`{"value":"0","flags":1}`)}},
	{"0000004b00086e6f737563682e782b4e6f2073657276696365206d61746368696e67206e6f737563682e78206973207265676973746572656400148e01020b00000000000000050000002600000008",
		Message{Type: Response, Roles: 5, Errno: ENOSYS, Tag: 8, Topic: "nosuch.x", Payload: []byte("No service matching nosuch.x is registered")}},
	{"000000972434613063303731352d386336362d343534622d396637652d3965656162323835366535332435663137373166302d626634322d346433362d383331392d30393335316432" +
		"39653034382433393762313364362d633966652d346239352d396162372d636239613765306435643366000764656d6f2e6869097b2261223a20317d00148e01010f0000000000000005ffffffff00000000",
		Message{Type: Request, Flags: NoResponse, Roles: 5, Node: Unset, Topic: "demo.hi", Payload: []byte(`{"a": 1}`),
			Routes: []string{"4a0c0715-8c66-454b-9f7e-9eeab2856e53", "5f1771f0-bf42-4d36-8319-09351d29e048", "397b13d6-c9fe-4b95-9ab7-cb9a7e0d5d3f"}}},
}

func frameOf(t testing.TB, rest string) []byte {
	t.Helper()
	frame, err := hex.AppendDecode(binary.NativeEndian.AppendUint32(nil, 0xffee0012), []byte(rest))
	if err != nil {
		t.Fatal(err)
	}
	return frame
}

func TestRecordedFrames(t *testing.T) {
	for _, r := range recorded {
		frame := frameOf(t, r.frame)
		d := NewDecoder(iotest.OneByteReader(bytes.NewReader(frame)), 1000)
		got, err := d.Next()
		if diff := cmp.Diff(&r.want, got); diff != "" || err != nil {
			t.Errorf("error %v (-want +got):\n%s", err, diff)
		}
		if _, err := d.Next(); err != io.EOF {
			t.Errorf("after the frame: %v, want the end", err)
		}
		if written := r.want.Append(nil); !bytes.Equal(written, frame) {
			t.Errorf("wrote %x\n want %x", written, frame)
		}
		for cut := 1; cut < len(frame); cut++ {
			if _, err := NewDecoder(bytes.NewReader(frame[:cut]), 1000).Next(); err != io.ErrUnexpectedEOF {
				t.Errorf("cut at %d: %v", cut, err)
			}
		}
	}
}

func TestPartsAroundTheLongSize(t *testing.T) {
	for size, frameBytes := range map[int]int{253: 253 + 34, 254: 254 + 38, 70_000: 70_000 + 38} {
		want := &Message{Type: Request, Topic: "t", Payload: bytes.Repeat([]byte("x"), size)}
		frame := want.Append(nil)
		got, err := NewDecoder(bytes.NewReader(frame), 1<<20).Next()
		if err != nil || !cmp.Equal(want, got) || len(frame) != frameBytes {
			t.Errorf("a payload of %d bytes takes %d, want %d; error %v", size, len(frame), frameBytes, err)
		}
	}
}

func TestTopicMayEndInNUL(t *testing.T) {
	got, err := NewDecoder(bytes.NewReader((&Message{Type: Request, Topic: "a.b\x00"}).Append(nil)), 100).Next()
	if err != nil || got.Topic != "a.b" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestOversizedPayloadIsSkipped(t *testing.T) {
	large := &Message{Type: Request, Tag: 3, Routes: []string{"me"}, Topic: "t", Payload: make([]byte, 8<<20)}
	stream := (&Message{Type: Request, Topic: "next"}).Append(large.Append(nil))
	d := NewDecoder(bytes.NewReader(stream), 1000)
	first, _ := d.Next()
	second, _ := d.Next()
	if first == nil || first.Tag != 3 || first.Sender() != "me" || first.Payload != nil || !errors.Is(first.Decode(nil), EMSGSIZE) {
		t.Errorf("the large message is %+v", first)
	}
	if second == nil || second.Topic != "next" {
		t.Errorf("the one after it is %+v", second)
	}
}

func TestMalformedFrames(t *testing.T) {
	flagged := func(flags string) string { return "148e0101" + flags + strings.Repeat("00", 16) }
	for name, frame := range map[string][]byte{
		"another protocol":     []byte("HTTP/1.1 400 Bad Request\r\n"),
		"empty":                frameOf(t, "00000000"),
		"part past the end":    frameOf(t, "000000020578"),
		"huge part":            frameOf(t, "00000005ffffffffff"),
		"short header":         frameOf(t, "00000003028e01"),
		"other version":        frameOf(t, "00000015"+strings.Replace(flagged("00"), "8e01", "8e02", 1)),
		"no delimiter":         frameOf(t, "00000015"+flagged("08")),
		"no topic":             frameOf(t, "0000001600"+flagged("09")),
		"no payload":           frameOf(t, "0000001600"+flagged("0a")),
		"a part with no flag":  frameOf(t, "000000170178"+flagged("00")),
		"endless empty routes": frameOf(t, "7fffffff"+strings.Repeat("00", 1000)),
	} {
		if m, err := NewDecoder(bytes.NewReader(frame), 1000).Next(); !errors.Is(err, ErrMalformed) {
			t.Errorf("%s: got %+v, %v", name, m, err)
		}
	}
}

// FuzzDecoder checks that no input panics or passes the limit, and that what is read can be written and read again.
func FuzzDecoder(f *testing.F) {
	for _, r := range recorded {
		f.Add(frameOf(f, r.frame))
	}
	f.Add((&Message{Type: Request, Topic: "t", Payload: make([]byte, 600)}).Append(nil))
	f.Fuzz(func(t *testing.T, stream []byte) {
		const limit = 512
		d := NewDecoder(bytes.NewReader(stream), limit)
		for m, err := d.Next(); err == nil; m, err = d.Next() {
			if len(m.Payload) > limit {
				t.Fatalf("kept a payload of %d bytes", len(m.Payload))
			}
			if m.Type != Request && m.Type != Response || m.Oversized || len(m.Routes) > maxParts-4 {
				continue
			}
			again, err := NewDecoder(bytes.NewReader(m.Append(nil)), 1<<20).Next()
			if diff := cmp.Diff(m, again); diff != "" {
				t.Fatalf("error %v (-first +second):\n%s", err, diff)
			}
		}
	})
}
