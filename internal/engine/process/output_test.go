package process

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"glovebox/internal/budget"
	"glovebox/internal/testkit"
)

func TestCaptureIgnoresHowOutputIsSplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SampledFrom([]string{"a", "é", "好", "🙂", "\xff", "\xe5\xa5", "\n"})
		output := strings.Join(rapid.SliceOf(pieces).Draw(t, "output"), "")
		var streamed string
		room, kept := rapid.IntRange(0, 60).Draw(t, "room"), new(budget.Budget).NewSpool()
		c := NewCapture(kept, room, func(text string) {
			if streamed += text; !utf8.ValidString(text) {
				t.Fatalf("streamed %q", text)
			}
		})
		for chunk := range slices.Chunk([]byte(output), rapid.IntRange(1, 9).Draw(t, "chunk")) {
			c.write(chunk)
		}
		c.Finish()
		got, whole := string(testkit.Must(kept.Bytes())), string([]rune(output))
		if got != streamed || !strings.HasPrefix(whole, got) || len(got) > room ||
			c.truncated != (len(whole) > room) || len(got) < min(len(whole), room-utf8.UTFMax) {
			t.Fatalf("got %q, truncated %t, of %q", got, c.truncated, whole)
		}
	})
}
