package retry

import (
	"testing"

	"github.com/harness/harness/sdk"
	"github.com/harness/harness/sdk/plugintest"
)

func TestDecisions(t *testing.T) {
	const never = -1
	for _, tc := range []struct {
		subject, class   string
		attempt          int
		retryAfter, want int64
	}{
		{"server", "exited", 1, 0, 500},
		{"server", "timeout", 2, 0, 1000},
		{"server", "a later host's class", 3, 0, 2000},
		{"server", "unreachable", 1000, 0, 300_000},
		{"server", "not_found", 1, 0, never},
		{"server", "auth", 1, 0, never},
		{"model", "rate_limit", 1, 7000, 7000},
		{"model", "transient", 7, 0, 30_000},
		{"model", "transient", 8, 0, never},
		{"model", "unreachable", 2, 0, 1000},
		{"model", "unreachable", 3, 0, never},
		{"model", "quota", 1, 1000, never},
		{"model", "access", 1, 0, never},
	} {
		got, err := new(plugintest.Host).Retry(Plugin(), sdk.RetryRequest{
			Subject: tc.subject, Attempt: tc.attempt, Error: sdk.Failure{Class: tc.class, RetryAfterMS: tc.retryAfter},
		})
		if !got.Retry && got.Reason != "" {
			got.AfterMS = never
		}
		if err != nil || got.AfterMS != tc.want {
			t.Errorf("%+v: got %+v, %v", tc, got, err)
		}
	}
}
