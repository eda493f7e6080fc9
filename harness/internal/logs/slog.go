package logs

import (
	"context"
	"log/slog"

	"github.com/hashicorp/go-hclog"
)

// Slog bridges to libraries that log through log/slog. Their info is our debug.
func Slog(log hclog.Logger) *slog.Logger { return slog.New(bridge{log}) }

type bridge struct{ log hclog.Logger }

func level(l slog.Level) hclog.Level {
	switch {
	case l >= slog.LevelError:
		return hclog.Error
	case l >= slog.LevelWarn:
		return hclog.Warn
	case l >= slog.LevelInfo:
		return hclog.Debug
	}
	return hclog.Trace
}

func (b bridge) Enabled(_ context.Context, l slog.Level) bool { return level(l) >= b.log.GetLevel() }

func (b bridge) Handle(_ context.Context, r slog.Record) error {
	log := b.log
	r.Attrs(func(a slog.Attr) bool {
		log = log.With(a.Key, a.Value.String())
		return true
	})
	log.Log(level(r.Level), r.Message)
	return nil
}

func (b bridge) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, a := range attrs {
		b.log = b.log.With(a.Key, a.Value.String())
	}
	return b
}

func (b bridge) WithGroup(name string) slog.Handler { return bridge{b.log.Named(name)} }
