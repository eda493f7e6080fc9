package host

import (
	"testing"

	"github.com/harness/harness/harness/internal/api"
)

func TestSlowSubscriberHoldsNobodyUpAndMissesNothing(t *testing.T) {
	var events Events
	var slow, quick []int64
	release := make(chan struct{})
	a := events.Subscribe(func(e api.Event) {
		<-release
		slow = append(slow, e.Seq)
	})
	b := events.Subscribe(func(e api.Event) { quick = append(quick, e.Seq) })
	for range 1000 {
		events.emit("s", api.TextDelta{})
	}
	b.Close()
	close(release)
	a.Close()
	events.emit("s", api.TextDelta{})
	for i := range int64(1000) {
		if slow[i] != i+1 || quick[i] != i+1 {
			t.Fatalf("event %d has seq %d and %d", i+1, slow[i], quick[i])
		}
	}
}
