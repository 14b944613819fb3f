package terminal

import (
	"strings"
	"testing"
	"time"

	"example.com/recbeam.git/internal/progress"
)

func TestLineEscapesWhatATerminalActsOn(t *testing.T) {
	for text, want := range map[string]string{
		"plain 图像 é\\":     "plain 图像 é\\",
		"\x1b[2J\a":        `\x1b[2J\a`,
		"a\r\nb\tc":        `a\r\nb\tc`,
		"\u009b\u202e\x7f": `\u009b\u202e\x7f`,
		"\xff":             `\xff`,
	} {
		if got := Line(text); got != want {
			t.Errorf("Line(%q) = %s, want %s", text, got, want)
		}
	}
	if got, want := Lines("a\n\tb\r"), "a\n\tb\\r"; got != want {
		t.Errorf("Lines = %q, want %q", got, want)
	}
}

func TestClip(t *testing.T) {
	for text, want := range map[string]string{"": "", "图像图": "图像图", "图像图像": "图像…"} {
		if got := Clip(text, 3); got != want {
			t.Errorf("Clip(%q, 3) = %q, want %q", text, got, want)
		}
	}
}

func TestMeterShowsPhaseBytesRateAndTimeLeft(t *testing.T) {
	var out strings.Builder
	clock := time.Unix(0, 0)
	m := NewMeter(&out, Live)
	m.now = func() time.Time { return clock }
	m.Expect(100 << 20)
	m.Advance(progress.Inferring, 100<<20)
	m.Advance(progress.Reading, 20<<20)
	m.Advance(progress.Inferring, 1<<20)
	clock = clock.Add(2 * time.Second)
	m.draw()
	m.Notice("a\x1bb")
	want := eraseLine + wrapOff + "reading  20%  20 MiB of 100 MiB  10 MiB/s  8s left" + wrapOn + eraseLine + "notice: a\\x1bb\n"
	if out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}

func TestMeterCapsNotices(t *testing.T) {
	var out strings.Builder
	m := NewMeter(&out, Silent)
	stop := m.Start()
	for range noticeLimit + 5 {
		m.Notice("damage")
	}
	stop()
	want := strings.Repeat("notice: damage\n", noticeLimit) + "notice: 5 more notices are not shown\n"
	if out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}
