package retry

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/harness/harness/sdk"
)

func answering(answer sdk.RetryAnswer, err error) *Series {
	return &Series{Policy: func(context.Context, sdk.RetryRequest) (sdk.RetryAnswer, string, error) { return answer, "p", err }}
}

func near(got, want time.Duration) bool { return got >= want && got <= want+want/10 }

func TestWaitsAreBounded(t *testing.T) {
	for _, c := range []struct {
		after, asked int64
		want         time.Duration
	}{{-5, 0, minWait}, {2000, 0, 2 * time.Second}, {2000, 9000, 9 * time.Second}, {1 << 62, 0, maxWait}} {
		got := answering(sdk.RetryAnswer{Retry: true, AfterMS: c.after}, nil).Next(t.Context(), sdk.Failure{RetryAfterMS: c.asked})
		if !near(got.After, c.want) || got.After > maxWait {
			t.Errorf("%+v: got %v", c, got.After)
		}
	}
}

func TestBrokenPluginIsNamedAndStoodInFor(t *testing.T) {
	for _, s := range []*Series{answering(sdk.RetryAnswer{}, errors.New("trap")), answering(sdk.RetryAnswer{State: make([]byte, maxState+1)}, nil)} {
		for _, seconds := range []time.Duration{1, 2, 4, 8, 16, 30, 30} {
			got := s.Next(t.Context(), sdk.Failure{})
			if !got.Retry || !near(got.After, seconds*time.Second) || got.Problem.Code != "plugin_failed" || got.Problem.Subject != "p" {
				t.Errorf("got %+v, want %d s", got, seconds)
			}
		}
	}
}

func TestStateOutlivesAReset(t *testing.T) {
	var last sdk.RetryRequest
	s := Series{Policy: func(_ context.Context, req sdk.RetryRequest) (sdk.RetryAnswer, string, error) {
		last = req
		return sdk.RetryAnswer{State: []byte("7")}, "p", nil
	}}
	s.Next(t.Context(), sdk.Failure{})
	s.Reset()
	if s.Next(t.Context(), sdk.Failure{}); last.Attempt != 1 || string(last.State) != "7" {
		t.Errorf("got %+v", last)
	}
}
